// What the two sides of a worker expose to each other. Both use one endpoint, which keeps their messages in order.
import type { Turn, TurnRequest } from "./board.ts";
import type { Packed } from "./wire.ts";

// The functions that cross as they are. They are listed so that a page need not load the library to call a worker.
export const FUNCTIONS = [
  "allocateSlices",
  "applyFixes",
  "calc",
  "changeSettings",
  "catalogue",
  "explain",
  "findDevice",
  "formatCode",
  "formatSettings",
  "importDevices",
  "planDeployment",
  "readRank",
  "saveDevices",
  "speedCurve",
] as const;

export const NAMESPACES = {
  amd: [
    "bitPlaces",
    "checkMask",
    "formatGlobalCuMask",
    "formatHsaCuMask",
    "importKfd",
    "importRocminfo",
    "layOutMask",
    "parseHsaCuMask",
    "readGlobalCuMask",
    "readHsaCuMask",
    "toStreamWords",
  ],
  ascend: [
    "attributeSupport",
    "effectiveTimeout",
    "engineOf",
    "findProduct",
    "packAttrLists",
    "packAttrValue",
    "packAttrs",
    "packConfig",
    "planLaunch",
    "prefetchNoOps",
    "readVisibleDevices",
    "resolveControls",
    "splitBlocks",
    "unpackAttrValue",
    "unpackAttrs",
    "unpackConfig",
    "usesEngines",
  ],
  cuda: ["percentageFor", "readPercentage", "splitByCount"],
  opencl: [
    "clockRange",
    "hintValue",
    "importClinfo",
    "packContextProperties",
    "packPartitionProperties",
    "packQueueProperties",
    "statusName",
    "supportsHint",
    "unpackContextProperties",
    "unpackPartitionProperties",
    "unpackQueueProperties",
  ],
} as const;

export const BATCH_JOBS = ["counts", "overlapCounts", "overlapMatrix"] as const;

export interface Request {
  /** A function's name, such as `amd.checkMask`. */
  readonly name: string;
  /** A list. */
  readonly args: Packed;
  /** Which of the host's callbacks this call may use. */
  readonly callbacks: readonly (keyof Callbacks)[];
}

/** A throw would reach the caller through comlink, which keeps only its message. */
export type Reply = { readonly result: Packed } | { readonly failure: Packed };

/** The caller's half of one call. None of these throws. */
export interface Callbacks {
  progress?(fraction: number): void;
  trace?(text: string): void;
  /** The next chunk of a stream, or undefined at its end. */
  pull?(): Promise<{ readonly chunk: Packed } | undefined>;
  turn?(request: TurnRequest): Promise<Turn>;
}

export interface Host {
  ready(): void;
  callBack(call: number, name: keyof Callbacks, argument: unknown): unknown;
}

export interface Service {
  run(call: number, request: Request): Promise<Reply>;
  cancel(call: number): void;
  /** The part that this call is working on has become needless. */
  drop(call: number, round: number): void;
}

/** The name under which a method of a backend's object is called, with the object and the method's name first. */
export const BACKEND_CALL = "backend.call";
export const BACKEND_CREATE = "backend.create";

export type ResourceKind = "backend" | "device" | "queue" | "buffer" | "module" | "kernel" | "event";

/** Stands for an object of a backend, which stays in its worker. */
export interface Reference {
  readonly id: number;
  readonly kind: ResourceKind;
  /** Its plain members, when it is first sent. */
  readonly members?: object;
}

/** One kind of a backend's objects, as both sides need it. */
interface Shape {
  /** Plain data, sent along with the object. */
  readonly members: readonly string[];
  readonly methods: readonly string[];
  /** The methods that give another such object. */
  readonly makes?: Readonly<Record<string, ResourceKind>>;
}

export const RESOURCES: Readonly<Record<ResourceKind, Shape>> = {
  backend: { members: ["name", "statuses"], methods: ["availability", "devices"], makes: { open: "device" } },
  device: { members: ["info"], methods: ["dispose"], makes: { createQueue: "queue" } },
  queue: {
    members: ["downgrades"],
    methods: ["granted", "update", "handles", "write", "copy", "read", "launch", "synchronize", "dispose"],
    makes: { createBuffer: "buffer", loadModule: "module", record: "event" },
  },
  buffer: { members: ["bytes", "handle"], methods: ["dispose"] },
  module: { members: [], methods: ["dispose"], makes: { kernel: "kernel" } },
  kernel: { members: ["name", "facts"], methods: [] },
  event: { members: [], methods: ["isDone", "wait", "elapsedUs", "dispose"] },
};

/** For each method that takes a signal, the place of its options among the arguments. */
export const WAITS: Readonly<Record<string, number>> = { read: 1, synchronize: 0, wait: 0 };
