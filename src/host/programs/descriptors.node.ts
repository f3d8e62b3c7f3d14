// Which of this process's descriptors it was given, and which are Node's own.
import { constants, readdirSync, readlinkSync } from "node:fs";
import { attempt, readProc } from "../../base/system.node.ts";

export interface Descriptors {
  /** Those from 3 on, such as MPICH's `PMI_FD`. Node would close them in a child. */
  readonly inherited: readonly number[];
  /** The reading ends of the pipes through which signals reach Node's event loops. */
  readonly signalPipes: readonly number[];
}

const ACCESS_MODE = 0o3;

const flagsOf = (descriptor: number): number =>
  Number.parseInt(/^flags:\s*(\d+)/m.exec(readProc("self", `fdinfo/${descriptor}`) ?? "")?.[1] ?? "0", 8);

/** make hands down both ends of a pipe. */
const isJobServer = (descriptor: number): boolean =>
  /--jobserver-(?:auth|fds)=(\d+),(\d+)/.exec(process.env.MAKEFLAGS ?? "")?.includes(String(descriptor)) ===
  true;

/** Node's own are anonymous, or pipes of which it has both ends. Call it before anything is opened. */
export function readDescriptors(): Descriptors {
  const open = (attempt(() => readdirSync("/proc/self/fd")) ?? []).map(Number).flatMap((descriptor) => {
    const target = attempt(() => readlinkSync(`/proc/self/fd/${descriptor}`));
    if (target === undefined || descriptor < 3 || target.startsWith("anon_inode:")) return [];
    return [{ descriptor, target, flags: target.startsWith("pipe:") ? flagsOf(descriptor) : 0 }];
  });
  const ownPipes = open.filter(
    ({ descriptor, target, flags }) =>
      open.some((other) => other.target === target && (other.flags ^ flags) & ACCESS_MODE) &&
      !isJobServer(descriptor),
  );
  return {
    inherited: open.filter((entry) => !ownPipes.includes(entry)).map(({ descriptor }) => descriptor),
    signalPipes: ownPipes
      .filter(({ flags }) => (flags & (ACCESS_MODE | constants.O_NONBLOCK)) === constants.O_NONBLOCK)
      .map(({ descriptor }) => descriptor),
  };
}
