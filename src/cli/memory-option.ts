import { InvalidArgumentError, type Option } from 'commander';
import { messageOf } from '../base/errors.ts';
import { parseMaxMemory } from '../platform/memory.ts';
import { option } from './options.ts';

export function maxMemoryOption(): Option {
  const description =
    "the most that a node's data may take, such as 4GB (default: a share of the machine or container)";
  return option('--max-memory <size>', description).argParser((text) => {
    try {
      return parseMaxMemory(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  });
}
