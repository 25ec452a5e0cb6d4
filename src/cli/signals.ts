export function onStopSignal(handle: () => void): void {
  process.on('SIGINT', handle).on('SIGTERM', handle);
}
