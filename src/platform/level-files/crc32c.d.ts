// The package has types for its other polynomial only, whose functions are the same.
declare module 'crc-32/crc32c.js' {
  import * as crc32 from 'crc-32';
  export default crc32;
}
