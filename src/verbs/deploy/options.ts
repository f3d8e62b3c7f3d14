import { boolean, check, optional, pipe, regex, string } from "valibot";
import { checkArgument, checkChoice, checkMembers, textMembers } from "../../base/arguments.ts";
import { inputError } from "../../base/errors.ts";
import { listed } from "../../base/text.ts";

export const DEPLOYMENT_FORMATS = ["kubernetes", "cdi", "compose", "systemd"] as const;
export type DeploymentFormat = (typeof DEPLOYMENT_FORMATS)[number];

export interface DeploymentOptions {
  readonly format: DeploymentFormat;
  /** Writes only the container or service that holds this tenant. */
  readonly tenant?: string | undefined;
  /** Every container's image. Without it, a pod or Compose file is to be merged into one that has images. */
  readonly image?: string | undefined;
  /** For Kubernetes: writes claim templates for coremask's DRA driver, and with an image, a pod for each. */
  readonly claims?: boolean | undefined;
  /** The Kubernetes resource to ask for, instead of the vendor's. `{gpu}` in it stands for the planned GPU's number. */
  readonly resource?: string | undefined;
  /** Where the host's NVIDIA MPS daemon listens. Defaults to `/tmp/nvidia-mps`. */
  readonly mpsPipeDirectory?: string | undefined;
  /** Where the host has the preloaded library. With it, each tenant's `memory` is a cap. */
  readonly preload?: string | undefined;
}

const LIMITED = [
  { member: "image", noun: "An image", formats: ["kubernetes", "compose"] },
  { member: "claims", noun: "A claim", formats: ["kubernetes"] },
  { member: "resource", noun: "A resource", formats: ["kubernetes"] },
  { member: "mpsPipeDirectory", noun: "An MPS pipe directory", formats: ["kubernetes", "cdi", "compose"] },
  { member: "preload", noun: "The preloaded library", formats: ["cdi", "compose", "systemd"] },
] as const;

/** Refuses an option that would have no effect in this format, which may be any of the command's. */
export function checkApplicable(format: string, options: Omit<DeploymentOptions, "format">): void {
  for (const { member, noun, formats } of LIMITED) {
    if ((options[member] ?? false) === false || formats.some((known) => known === format)) continue;
    throw inputError(
      "bad-usage",
      `${noun} has no place in the format ${format}, only in ${listed(formats)}.`,
    );
  }
}

/** A container gets this folder as a mount, so it must not be the root either. */
export function checkPipeDirectory(pipes: string): void {
  const isBelowRoot = (path: string) => {
    const names = path.split("/").filter((name) => name !== "" && name !== ".");
    return names.length > 0 && !names.includes("..");
  };
  const schema = pipe(string(), regex(/^\/[^\p{Cc}\p{Cs}]+$/u), check(isBelowRoot));
  checkArgument(
    "The MPS pipe directory",
    pipes,
    schema,
    'an absolute path below "/", without ".." or control characters',
  );
}

export function checkDeploymentOptions(options: DeploymentOptions): void {
  checkMembers("The options", options, ["format", "tenant", ...LIMITED.map(({ member }) => member)]);
  const { claims, ...texts } = options;
  textMembers("option", texts);
  checkArgument("The option claims", claims, optional(boolean()), "true or false");
  const { format, image, resource, mpsPipeDirectory: pipes } = options;
  if (claims && (resource ?? pipes) !== undefined)
    throw inputError(
      "bad-usage",
      "Claims need neither a resource nor an MPS pipe directory, because the driver provides both.",
    );
  checkChoice("The format", format, DEPLOYMENT_FORMATS);
  checkApplicable(format, options);
  checkArgument(
    "The image",
    image,
    optional(pipe(string(), regex(/^[!-~]+$/))),
    'a name such as "rocm/pytorch:latest"',
  );
  if (pipes !== undefined) checkPipeDirectory(pipes);
}
