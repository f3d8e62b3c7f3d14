const LONGEST_NAME = 120;
/** Past this, nothing of a name is looked at. */
const LONGEST_READ = 4096;
/** In PyTorch's generic kernels, the template argument that says what is computed. */
const OPERATION = /\b\w*(?:Functor\w*|_kernel_cuda|_kernel_impl|KernelImpl|_kernel|Ops)\b/;

function withoutBrackets(name: string): string {
  let depth = 0;
  let outside = "";
  for (const character of name) {
    if ("<(".includes(character)) depth++;
    else if (">)".includes(character)) depth = Math.max(0, depth - 1);
    else if (depth === 0) outside += character;
  }
  return outside;
}

function withoutCpp(name: string): string {
  if (!/^void |::|^\w+[<(].*\)$/.test(name)) return name;
  const plain = name.replaceAll("(anonymous namespace)::", "");
  const base = /\w+$/.exec(withoutBrackets(plain).trim())?.[0];
  if (base === undefined) return name;
  const template = plain.indexOf(`${base}<`);
  if (template < 0) return base;
  const inner = plain.slice(template + base.length + 1);
  // CUTLASS's kernels are all named Kernel or device_kernel, after the type that they run.
  const detail = /^(?:Kernel\d?|device_kernel|kernel)$/.test(base)
    ? /([A-Za-z_]\w*)[<>,]/.exec(inner)?.[1]
    : operationIn(inner);
  return detail === undefined ? base : `${base}<${detail}>`;
}

/** Passes over the wrappers that all operations share. */
function operationIn(templateArguments: string): string | undefined {
  const wrappers = /\b(?:gpu_kernel\w*|[AB]?UnaryFunctor|BinaryFunctor)\b/g;
  return OPERATION.exec(templateArguments.replace(wrappers, ""))?.[0];
}

/** A kernel's name without return type, namespaces, parameters and most template arguments. */
export function shortName(name: string): string {
  const characters = [...withoutCpp(name.trim().slice(0, LONGEST_READ))];
  return characters.length > LONGEST_NAME
    ? `${characters.slice(0, LONGEST_NAME - 3).join("")}...`
    : characters.join("");
}
