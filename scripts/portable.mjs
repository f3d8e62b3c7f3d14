/**
 * dockerfile-ast looks for a byte-order mark with Node's Buffer, which a browser lacks.
 * @type {import("rolldown").Plugin}
 */
export const withoutBuffer = {
  name: "without-buffer",
  transform: {
    filter: { id: /dockerfile-ast[\\/]lib[\\/]/, code: "Buffer.from(" },
    handler: (code) => code.replaceAll("Buffer.from(", "new TextEncoder().encode("),
  },
};
