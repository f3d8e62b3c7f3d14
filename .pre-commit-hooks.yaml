- id: coremask
  name: coremask explain
  description: Checks GPU settings in scripts, Dockerfiles, YAML files, env files and systemd units. Name the card with args, as in [--device, mi300x].
  entry: coremask explain
  language: node
  types: [text]
  files: '\.(sh|bash|sbatch|batch|slurm|pbs|ya?ml|env|service)$|(^|[/.])(Docker|Container)file([._-][^/]*)?$'
  require_serial: true
