// Files in abi/ hold plain constants and enums: both the core and its TypeScript host compile them.

/** A little under the allocator's largest block. */
export const MAX_INPUT_BYTES = 1_073_000_000;
export const MAX_MASK_BITS = 4096;
export const MAX_MASK_WORDS = 128;
export const MAX_VARIABLE_BYTES = 131072;
export const MAX_DEVICES = 256;
export const MAX_TENANTS = 1024;

/** The kernel driver reads at most this many bits of a CU mask. */
export const MAX_AMD_CUS = 1024;
export const MAX_AMD_DIES = 16;
export const MAX_AMD_ENGINES_PER_DIE = 8;
export const MAX_AMD_ARRAYS_PER_ENGINE = 2;
export const MAX_AMD_CUS_PER_ARRAY = 16;
