import type { GridError } from '../base/errors.ts';
import type { Home } from '../connected/home.ts';
import type { Failure } from '../wire/requests.ts';
import type { WriteContext, WriteRequest } from './context.ts';
import { Write } from './write.ts';

/**
 * A write that does not fit the present schema. Under an earlier one another attempt at it may have applied, so it
 * still looks for a receipt, and its failure is logged like any other.
 */
export class FailedWrite extends Write {
  private readonly error: GridError;

  constructor(context: WriteContext, home: Home, request: WriteRequest, error: GridError) {
    super(context, home, request, false);
    this.error = error;
  }

  protected override get storesRows(): boolean {
    return false;
  }

  protected prepare(): boolean {
    throw this.error;
  }

  protected finish(): void {}

  protected failureOf({ code, message }: GridError): Failure {
    return [code, message];
  }
}
