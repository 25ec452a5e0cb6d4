import type { Option } from 'commander';
import { commaList, option } from './options.ts';

export function moduleOption(): Option {
  return option('--module <files>', 'TypeScript or JavaScript modules of procedures and jobs').argParser(
    (text: string, earlier: string[] | undefined) => [...(earlier ?? []), ...commaList(text)],
  );
}
