- id: coremask
  name: coremask explain
  description: Checks GPU settings in scripts, Dockerfiles, YAML files, env files and systemd units. Name the card with args, as in [--device, mi300x].
  entry: coremask explain
  language: node
  types: [text]
  files: '\.(sh|bash|zsh|ksh|csh|sbatch|batch|slurm|pbs|lsf|ya?ml|env|envrc|service|container)$|(^|/)\.env\.[\w.-]+$|\.service\.d/[^/]*\.conf$|(^|[/.])([Dd]ocker|Container)file([._-][^/]*)?(?<!\.md)(?<!ignore)$'
  require_serial: true
