import { markup, named } from '../../src/server/drawing/markup.ts';
import { formatDuration, formatNumber, most } from '../../src/server/drawing/numbers.ts';
import { barred, figure, type Section, table } from '../../src/server/drawing/parts.ts';
import type { Findings } from '../study/findings.ts';

export function messagesSection({ operations }: Findings): Section {
  const busiest = most(operations.flatMap(({ clientMessages, peerMessages }) => [clientMessages, peerMessages]));
  const counts = table(
    ['Operation', 'Calls', 'Bytes', 'With the client', 'Between nodes'],
    operations.map(({ name, calls, bytes, clientMessages, peerMessages }) => [
      named(name),
      formatNumber(calls),
      formatNumber(bytes),
      barred(formatNumber(clientMessages), busiest, [clientMessages, 'blue']),
      barred(formatNumber(peerMessages), busiest, [peerMessages, 'amber']),
    ]),
  );
  const body = markup`<p>Calls were made one at a time on a healthy cluster. A request and its reply are two messages. What is sent together counts once. Heartbeats and bare acknowledgements are left out.</p>
${figure('Bytes and messages for the mean call', ['run'], counts)}`;
  return { id: 'messages', title: 'Messages per operation', body };
}

export function latencySection({ operations, setup }: Findings): Section {
  const slowest = most(operations.map(({ latencyMs }) => latencyMs.max));
  const times = table(
    ['Operation', 'Median', '99th percentile', 'Slowest'],
    operations.map(({ name, latencyMs: { p50, p99, max } }) => [
      named(name),
      ...[p50, p99, max].map((ms) => barred(formatDuration(ms), slowest, [ms, 'blue'])),
    ]),
  );
  const body = markup`<p>These times are simulated. They count timers and a network of about ${formatDuration(setup.latencyMs)} each way at ${formatNumber(setup.bandwidthMbps)} Mbit/s, but no processor time. They show how long a call waits for messages, and are no benchmark.</p>
${figure('Time for one call', ['run', 'simulated time'], times)}`;
  return { id: 'latency', title: 'Latency', body };
}
