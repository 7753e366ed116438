import { type ErrorCode, WeftnetError } from '../core/errors.ts';

export const statusByCode: Record<ErrorCode, number> = {
  INVALID_ARGUMENT: 400,
  UNAUTHORIZED: 401,
  NOT_FOUND: 404,
  WRONG_KIND: 409,
  WATCH_GAP: 410,
  CONFLICT: 412,
  TOO_LARGE: 413,
  OVERLOADED: 429,
  NO_HANDLER: 501,
  HANDLER_FAILED: 502,
  UNAVAILABLE: 503,
  CLOSED: 503,
  OUTCOME_UNKNOWN: 504,
  STORAGE: 507,
};

export const headersByStatus: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer realm="weftnet"' },
  429: { 'retry-after': '1' },
  503: { 'retry-after': '1' },
};

export function statusOf(error: unknown): number {
  return error instanceof WeftnetError ? statusByCode[error.code] : 500;
}

export function failureOf(error: unknown): { code: string; message: string } {
  if (error instanceof WeftnetError) return { code: error.code, message: error.message };
  return { code: 'INTERNAL', message: "This is a bug in Weftnet. The node's log has the details." };
}
