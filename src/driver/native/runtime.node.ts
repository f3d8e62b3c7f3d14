import { checkMembers } from "../../base/arguments.ts";
import { CoremaskError, DriverError, inputError } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import { defineBackend } from "../backend/define.ts";
import type { DriverDeviceInfo, DriverQueue, Refuse } from "../backend/driver.ts";
import type { Backend, QueueControls } from "../backend/types.ts";
import { type AddonSession, loadAddon } from "./addon.node.ts";

export interface NativeOptions {
  /** The vendor's library, in place of the usual ones. `COREMASK_<BACKEND>_LIBRARY` does the same. */
  readonly library?: string;
  /** The addon's file. `COREMASK_ADDON` does the same. */
  readonly addon?: string;
}

/** The JavaScript half of one vendor's runtime. `Facts` is what its Rust half lists for each device. */
export interface NativeRuntime<Facts> {
  /** The backend's name, and its key in the addon's registry. */
  readonly name: string;
  /** Names and paths to try in turn, on this platform. The Rust half gets them as `{ libraries }`. */
  libraries(): readonly string[];
  /** Throws if starting the runtime would crash the process. `list` asks another runtime, in the same library. */
  beforeStart?(list: (name: string) => unknown): void;
  describe(facts: Facts): DriverDeviceInfo;
  createQueue(link: Link<Facts>, controls: QueueControls, refuse: Refuse): DriverQueue;
  /** Makes the error for a status whose name only this half knows. */
  errorFor?(call: string, status: number, detail: string): CoremaskError;
}

/** An opened device. Calls on `session` go through `attempt`, or catch with `translate`. */
export interface Link<Facts = unknown> {
  readonly facts: Facts;
  readonly session: AddonSession;
  translate(failure: unknown): unknown;
  attempt<Result>(call: (session: AddonSession) => Result): Result;
}

interface AddonFailure {
  readonly code: string;
  readonly message: string;
  readonly status?: { readonly call: string; readonly number: number; readonly name: string };
}

export function translator({
  errorFor,
}: Pick<NativeRuntime<never>, "errorFor"> = {}): (failure: unknown) => unknown {
  return (failure) => {
    if (!(failure instanceof Error) || !failure.message.startsWith('{"code"')) return failure;
    const { code, message: text, status }: AddonFailure = JSON.parse(failure.message);
    // A build log has lines, but no other control character may reach a terminal.
    const message = text.trim().split(/\r?\n/).map(printable).join("\n");
    if (status === undefined)
      return code === "invalid-argument" ? inputError(code, message) : new CoremaskError(code, message);
    return (
      errorFor?.(status.call, status.number, message) ??
      new DriverError(status.call, status.number, status.name || null, message)
    );
  };
}

/** Nothing is loaded until the backend is first asked for its devices. */
export function nativeBackend<Facts>(runtime: NativeRuntime<Facts>, options: NativeOptions = {}): Backend {
  checkMembers("The options", options, ["library", "addon"]);
  const { name } = runtime;
  const translate = translator(runtime);
  const attempt = <Result>(call: () => Result): Result => {
    try {
      return call();
    } catch (failure) {
      throw translate(failure);
    }
  };
  const settings = () => {
    const library = options.library ?? process.env[`COREMASK_${name.toUpperCase()}_LIBRARY`];
    return { libraries: library ? [library] : runtime.libraries() };
  };
  // A runtime fixes its list of devices when it starts, so one answer serves for as long as the library is the same.
  let listed: { readonly key: string; readonly devices: readonly Facts[] } | undefined;
  const list = (): readonly Facts[] => {
    const key = settings().libraries.join("\0");
    if (listed?.key !== key) {
      const listOf = (which: string) =>
        attempt(() => loadAddon(options.addon).listDevices(which, settings()));
      runtime.beforeStart?.(listOf);
      listed = { key, devices: listOf(name) as Facts[] };
    }
    return listed.devices;
  };
  return defineBackend({
    name,
    devices: () => list().map((facts) => runtime.describe(facts)),
    open(index) {
      const facts = list()[index] as Facts;
      const session = attempt(() => new (loadAddon(options.addon).Session)(name, settings(), index));
      const link: Link<Facts> = {
        facts,
        session,
        translate,
        attempt: (call) => attempt(() => call(session)),
      };
      return {
        createQueue: (controls, refuse) => runtime.createQueue(link, controls, refuse),
        dispose: () => session.close(),
      };
    },
  });
}
