import { matchAt } from "./words.ts";

const ENVIRONMENT_NAME = /\([\w.-]{1,64}\) /y;
const PROMPTS = [
  /(?:\[[^\]\n]{1,200}\]|[\w.-]{1,64}@[^\n$#%>=]{1,200}|\w{0,8}sh-[\d.]{1,8}|~[^\s$#]{0,200} ?)[$#%>] |[$%❯] /y,
  // Oh My Zsh: the folder, then the branch and whether it has changes.
  /➜ (?: [^\s=]{1,200} (?:git:\([^)\n]{1,200}\) (?:✗ )?)?)?/y,
  /PS(?: [^\n>]{1,260})?>|[A-Z]:\\[^\n>]{0,260}>/y,
  />>> |In \[\d{1,9}\]: |\((?:gdb|lldb)\)/y,
];

/** Where the prompt of a shell, Python or a debugger ends, with any `(venv)` before it; `at` if none starts there. */
export function skipPrompt(text: string, at: number): number {
  for (const start of [at + (matchAt(ENVIRONMENT_NAME, text, at)?.[0].length ?? 0), at]) {
    for (const prompt of PROMPTS) if (matchAt(prompt, text, start)) return prompt.lastIndex;
  }
  return at;
}
