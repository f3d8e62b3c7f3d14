import { checkMembers, textMembers } from "../../base/arguments.ts";
import { inputError } from "../../base/errors.ts";
import { listed, quote, show } from "../../base/text.ts";

export const DEPLOYMENT_FORMATS = ["kubernetes", "cdi", "compose", "systemd"] as const;
export type DeploymentFormat = (typeof DEPLOYMENT_FORMATS)[number];

export interface DeploymentOptions {
  readonly format: DeploymentFormat;
  /** Writes only the container or service that holds this tenant. */
  readonly tenant?: string | undefined;
  /** Every container's image. Without it, a pod or Compose file is to be merged into one that has images. */
  readonly image?: string | undefined;
  /** The Kubernetes resource to ask for, instead of the vendor's. `{gpu}` in it stands for the planned GPU's number. */
  readonly resource?: string | undefined;
  /** Where the host's NVIDIA MPS daemon listens. Defaults to `/tmp/nvidia-mps`. */
  readonly mpsPipeDirectory?: string | undefined;
}

const LIMITED = [
  { member: "image", noun: "An image", formats: ["kubernetes", "compose"] },
  { member: "resource", noun: "A resource", formats: ["kubernetes"] },
  { member: "mpsPipeDirectory", noun: "An MPS pipe directory", formats: ["kubernetes", "cdi", "compose"] },
] as const;

/** Refuses an option that would have no effect in this format, which may be any of the command's. */
export function checkApplicable(format: string, options: Omit<DeploymentOptions, "format">): void {
  for (const { member, noun, formats } of LIMITED) {
    if (options[member] === undefined || formats.some((known) => known === format)) continue;
    throw inputError(
      "bad-usage",
      `${noun} has no place in the format ${format}, only in ${listed(formats)}.`,
    );
  }
}

function refuse(what: string, expected: string, value: unknown): never {
  throw inputError("invalid-argument", `${what} must be ${expected}, not ${show(value)}.`);
}

/** A container gets this folder as a mount, so it must not be the root either. */
export function checkPipeDirectory(pipes: string): void {
  const names = pipes.split("/").filter((name) => name !== "" && name !== ".");
  if (!/^\/[^\p{Cc}\p{Cs}]+$/u.test(pipes) || names.length === 0 || names.includes(".."))
    refuse("The MPS pipe directory", 'an absolute path below "/", without ".." or control characters', pipes);
}

export function checkDeploymentOptions(options: DeploymentOptions): void {
  checkMembers("The options", options, ["format", "tenant", ...LIMITED.map(({ member }) => member)]);
  textMembers("option", options);
  const { format, image, mpsPipeDirectory: pipes } = options;
  if (!DEPLOYMENT_FORMATS.includes(format))
    refuse("The format", listed(DEPLOYMENT_FORMATS.map(quote), "or"), format);
  checkApplicable(format, options);
  if (image !== undefined && !/^[!-~]+$/.test(image))
    refuse("The image", 'a name such as "rocm/pytorch:latest"', image);
  if (pipes !== undefined) checkPipeDirectory(pipes);
}
