/** What this process has used. Unlike the clock, it does not depend on what else the machine runs. */
export function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}
