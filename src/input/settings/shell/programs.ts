// What is known of programs by their names: which do no GPU work, and which start another.

const oneOf = (names: string): RegExp => new RegExp(`^(?:${names.trim().split(/\s+/).join("|")})$`);

/** Built-ins and everyday tools. They are not listed as processes. */
export const HOUSEKEEPING = oneOf(`
  : \\. \\[ alias bg builtin cd dirs disown echo false fg hash jobs kill popd printf pushd pwd shopt source test trap
  true type ulimit umask wait end endif endsw
  apk apt apt-get awk base64 basename bc cat chmod chown clear cmp column cp curl cut date df diff dirname dnf dpkg du
  egrep envsubst expr find free getconf getopt git grep gunzip gzip head hostname id ifconfig ip jq killall ldconfig ldd ln
  ls lscpu lsof lspci mkdir mktemp more mount mv nc netstat nproc paste pgrep pidof ping pip3? pkill printenv ps readlink realpath
  rm rmdir rsync scp sed seq sleep sort ss stat sync sysctl systemctl tail tar tee touch tput tr uname uniq unzip
  useradd usermod wc wget which whoami yum zip
  conda mamba micromamba ml module spack activate deactivate helm kubectl sacct scancel scontrol sinfo squeue
  amd-smi npu-smi nvidia-smi rocm-smi rocminfo`);

/** Those of them that can also start a program. */
export const WRAPPING = oneOf("trap find conda mamba micromamba kubectl");

/** The start of a command that ends other programs. */
export const STOPS =
  /^(?:sudo )?(?:p?kill|killall|(?:docker|podman)(?: container)? (?:stop|kill|rm|wait))(?: |$)/;

const LAUNCHER = oneOf("python[\\d.]* torchrun accelerate deepspeed vllm uv bash sh make node");
const PATH = /^(?:[.~]{0,2}\/|\ue000)|\.(?:exe|sh|py|out)$/;
const ARGUMENT = /^--?[A-Za-z]|\w\.[a-z]+$|^\.*\//;

/** Tells a command from the titles and prose that also turn up in pasted text. */
export function isPlainlyProgram([name = "", ...rest]: readonly string[]): boolean {
  return (
    LAUNCHER.test(name) ||
    PATH.test(name) ||
    (/^[a-z][\w.+-]*$/.test(name) && rest.some((word) => ARGUMENT.test(word)))
  );
}

export const SHELLS = oneOf("bash sh dash zsh ksh ash");

/** A program that starts another. */
export interface Wrapper {
  /** Whether an option takes the next word. */
  readonly takesValue?: RegExp;
  /** Options that take `NAME=value`, or a name to pass on. */
  readonly sets?: RegExp;
  /** It takes `NAME=value` words before the program. */
  readonly takesAssignments?: boolean;
  /** Words between its options and the program, such as an image or a host. */
  readonly operands?: number;
  /** If it starts the program without the caller's variables, how to pass one on. */
  readonly drops?: string;
  /** Options that turn `drops` on. Without this it is on from the start. */
  readonly dropsWith?: RegExp;
  /** Options that turn it off. */
  readonly keepsWith?: RegExp;
  /** It decides which GPUs the program gets. */
  readonly choosesGpus?: boolean;
  /** Its last words are a line for a shell. */
  readonly takesLine?: boolean;
}

const allBut = (flags: string): RegExp =>
  new RegExp(`^(?!${oneOf(flags).source.slice(1)})(?:--[\\w-]+|-[A-Za-z]+)$`);

const CONTAINER: Wrapper = {
  takesValue: allBut(
    "-[ditPq]+ --detach --init --interactive --no-healthcheck --oom-kill-disable --privileged --publish-all --quiet --read-only --replace --rm --tty --env-host --no-deps --service-ports -T",
  ),
  sets: oneOf("-[dit]*e --env"),
  operands: 1,
  drops: "a container inherits no variable. Pass it with -e",
  keepsWith: /^--env-host/,
};
const IMAGE: Wrapper = {
  takesValue: oneOf("-[BHWo] --bind --home --pwd --cwd --overlay --workdir --env-file --mount"),
  sets: /^--env$/,
  operands: 1,
  drops: "this option clears the environment. Pass it with --env",
  dropsWith: oneOf("-e -C --cleanenv --containall --compat"),
};
const MPI: Wrapper = {
  takesValue: oneOf(
    "-[nNcH] --?np --?ppn --?host --?hosts --?hostfile --?machinefile --?map-by --?bind-to --?rank-by --?npernode --?wdir --?cpu-bind --?depth -d",
  ),
  sets: /^-x$/,
};
const SLURM: Wrapper = {
  takesValue: allBut(
    "-[lKuvOQWE]+ -[A-Za-z]\\d+ --exclusive --exact --label --overlap --pty --unbuffered --verbose --wait --parsable --kill-on-bad-exit",
  ),
  drops: "--export lists other variables, and not ALL. Add it to the list",
  dropsWith: /^(?!)/,
  choosesGpus: true,
};

export const LOGIN: Wrapper = { drops: "a login shell starts afresh. Set it in the command" };

/** Shows that a container's command may drop its variables. */
export const CHANGES_USER = /\b(?:sudo|doas|su -|runuser|env -i)/;

/** By name, with the subcommand where there is one. */
export const WRAPPERS: ReadonlyMap<string, Wrapper> = new Map(
  Object.entries<Wrapper>({
    "docker run,docker create,docker exec,podman run,podman create,podman exec,nerdctl run,nvidia-docker run":
      CONTAINER,
    "apptainer exec,apptainer run,singularity exec,singularity run": IMAGE,
    "mpirun,mpiexec": MPI,
    "srun,sbatch": SLURM,
    env: {
      takesValue: oneOf("-[uC] --unset --chdir"),
      takesAssignments: true,
      drops: "env -i clears the environment. Repeat it after -i",
      dropsWith: oneOf("-i? --ignore-environment"),
    },
    sudo: {
      takesValue: oneOf("-[ugphCDRT] --user --group"),
      takesAssignments: true,
      drops: "sudo resets the environment by default. Repeat it after sudo, or use sudo -E",
      keepsWith: oneOf("-[A-Za-z]*E[A-Za-z]* --preserve-env"),
    },
    doas: {
      takesValue: /^-[uC]$/,
      drops: "doas resets the environment by default. Set it with env after doas",
    },
    ssh: {
      takesValue: /^-[bcDeEFiJlLmoOpRSWw]$/,
      operands: 1,
      drops: "ssh passes no variable on. Set it in the remote command",
      choosesGpus: true,
      takesLine: true,
    },
    "systemd-run": {
      takesValue: oneOf("-[puM] --unit --property"),
      sets: oneOf("-E --setenv"),
      drops: "a service inherits no variable. Pass it with --setenv",
      keepsWith: /^--scope$/,
    },
    "kubectl exec": {
      takesValue: oneOf("-[cn] --container --namespace"),
      operands: 1,
      drops: "a pod inherits no variable. Set it in the command",
      choosesGpus: true,
    },
    xargs: { takesValue: /^-[adEILnPs]$/ },
    eval: { takesLine: true },
    "exec,nohup,setsid,command,stdbuf,tini,dumb-init,xvfb-run": {},
    "time,nice,ionice": { takesValue: /^-[ncfo]$/ },
    numactl: { takesValue: oneOf("-[CNmip] --cpunodebind --membind --physcpubind --interleave") },
    "taskset,timeout,gosu,chrt,flock": { takesValue: /^-[sk]$/, operands: 1 },
    "conda run,mamba run,micromamba run,uv run,poetry run": {
      takesValue: oneOf("-[np] --name --prefix --with --extra --python"),
    },
  }).flatMap(([names, wrapper]) => names.split(",").map((name) => [name, wrapper] as const)),
);
