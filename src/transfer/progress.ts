export type Phase = 'reading' | 'checking' | 'storing' | 'writing';

/** How far an import, a build or an export is. A phase that has to repeat work advances past its total, or begins again. */
export interface Progress {
  began(phase: Phase, total: number): void;
  advance(amount: number): void;
}
