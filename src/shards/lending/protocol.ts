import { array, nothing, string } from '../../core/codec.ts';
import { method } from '../../rpc/messages.ts';

/** The longest that a copy is lent for, and so the longest that a holder who does not answer can delay a write. */
export const loanMs = 1000;
/** A holder uses this much of a loan. The rest is how far two clocks may differ in rate. */
export const usableShare = 0.9;

/** The answer promises that the holder has dropped its copies of these keys, and any that are on their way to it. */
export const recallMethod = method(110, 'copies.recall', array(string), nothing, 'control');
