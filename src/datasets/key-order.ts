export { encodeInKeyOrder } from '../transfer/check/key-order.ts';
