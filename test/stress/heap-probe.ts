// Loaded into the soak's nodes, and the soak itself. What is left after a collection shows a leak long before RSS does.

export function retainedBytes() {
  gc!();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

process.on('SIGUSR2', () => console.log(`retained ${retainedBytes()} resident ${process.memoryUsage.rss()}`));
