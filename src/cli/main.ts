#!/usr/bin/env node
import { messageOf } from '../base/errors.ts';
import { buildProgram } from './program.ts';
import { printError } from './terminal.ts';

// A reader that goes away, as `head` does, must not stop a node or an import.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await buildProgram().parseAsync();
} catch (error) {
  printError(`error: ${messageOf(error)}`);
  process.exitCode = 1;
}
