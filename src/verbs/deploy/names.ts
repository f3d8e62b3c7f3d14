const LONGEST_LABEL = 63;
const LONGEST_STEM = 48;

/** A DNS label, which is also a valid name for a CDI device, a Compose service and a systemd unit. */
const isLabel = (text: string): boolean =>
  text.length <= LONGEST_LABEL && /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$/.test(text);

/** 32-bit FNV-1a over code points, in hex. */
function digest(text: string): string {
  let hash = 0x811c9dc5;
  for (const character of text) hash = Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/**
 * A different label for each name. One that is a label already is kept. Any other ends in a digest of itself,
 * so that adding or removing a tenant does not rename the rest.
 */
export function labelsFor(names: readonly string[]): string[] {
  const taken = new Set(names.filter(isLabel));
  return names.map((name, index) => {
    if (isLabel(name) && names.indexOf(name) === index) return name;
    const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ["tenant"];
    const first = `${words.join("-").slice(0, LONGEST_STEM).replace(/-$/, "")}-${digest(name)}`;
    let label = first;
    for (let count = 2; taken.has(label); count++) label = `${first}-${count}`;
    taken.add(label);
    return label;
  });
}
