// Tells which reader a text needs, from its file's name or else from how it starts.
import type { Kind } from "./reading.ts";

export const DOCKER_LINE =
  /^\s*(?:FROM|ARG|ENV|RUN|CMD|ENTRYPOINT|COPY|WORKDIR|EXPOSE|USER|LABEL)[ \t]+[^\s=]/;
export const UNIT_LINE = /^\s*(?:\[(?:Unit|Service|Container)\]|Environment[ \t]*=|ExecStart=)/;
export const YAML_LINE = /^\s*(?:-(?:--|\s|$)|\ue000|["']?[\w./<-]{1,200}["']?[ \t]*:(?:\s|$))/;

const BY_NAME: readonly (readonly [RegExp, Kind])[] = [
  [/\.(?:ya?ml|json)(?:\.(?:j2|tpl|tmpl|gotmpl|template|in|example))?$/i, "yaml"],
  [/\.(?:sh|bash|zsh|ksh|sbatch|batch|slurm|pbs|lsf)(?:\.(?:j2|tpl|tmpl|template|in))?$/i, "shell"],
  [/(?:^|[/\\.])(?:Docker|Container)file(?:[._-][^/\\]*)?(?<!\.md|ignore)$/i, "dockerfile"],
  [/\.(?:service|container)$|\.service\.d[/\\][^/\\]*\.conf$/, "systemd"],
  [
    /(?:^|[/\\.])env(?:rc|\.(?:example|sample|template|local|dev|prod\w*|test))?$|(?:^|[/\\])\.env\.[\w.-]+$|\.(?:csh|fish|ps1|bat|cmd)$/i,
    "pasted",
  ],
];

const SHEBANG = /^#![^\n]{0,200}\b(?:ba|da|z|k|a)?sh\b/;

/** Undefined for a file that is not looked at in a folder. */
export function kindByName(file: string, start: string): Kind | undefined {
  return SHEBANG.test(start) ? "shell" : BY_NAME.find(([pattern]) => pattern.test(file))?.[1];
}

export function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

export function kindOf(text: string, file = ""): Kind {
  const first = /^[ \t]*[^\s#].*/m.exec(text)?.[0] ?? "";
  const named = kindByName(file, text);
  // A prompt or a fence shows that a file holds pasted text, whatever it is called.
  if (/^(?:```|\$ )/.test(first)) return "pasted";
  if (named !== undefined) return named;
  if (/^(?:FROM|ARG) /i.test(first) && /^FROM \S+(?: \S+)?(?: as \S+)?[ \t]*$/im.test(text))
    return "dockerfile";
  if (/^\[(?:Unit|Service)\]/.test(first)) return "systemd";
  if (
    YAML_LINE.test(first)
      ? /^(?:apiVersion|services|jobs):/m.test(text) && !text.includes("```")
      : isJson(text)
  )
    return "yaml";
  return "pasted";
}
