const host = '127.0.0.1';

export default [
  {
    name: 'hyperdht',
    guarantees:
      'Sixteen nodes in one process. Unencrypted UDP; a put goes to up to 16 of them, in memory. Values are immutable ' +
      'and named by their hash, which spares it the signatures of mutable ones. A get takes the first answer, ' +
      'and a locate the first announcement, without asking its publisher. ' +
      'Each operation in flight has a client node of its own.',

    start: (site) => site.host(),

    async host() {
      const { default: createTestnet } = await import('hyperdht/testnet.js');
      return (await createTestnet(16, { host })).bootstrap;
    },

    async connect(bootstrap, inFlight) {
      // Given no list, or `false`, hyperdht turns to its public hosts.
      if (!bootstrap?.length) throw new Error('The hyperdht testnet gave no bootstrap address.');
      const { default: DHT } = await import('hyperdht');
      // One client for all would fill its congestion window, and mostly wait for the timer that opens it again.
      const lanes = [];
      while (lanes.length < inFlight) {
        lanes.push(new DHT({ bootstrap, host, ephemeral: true }));
        await lanes.at(-1).fullyBootstrapped();
      }
      const hashes = new Map();
      const keyPair = DHT.keyPair();
      const topics = [];
      return {
        async publish(names) {
          topics.push(...names.map((name) => DHT.hash(Buffer.from(name))));
          const left = [...topics];
          const announceAll = async (lane) => {
            while (left.length > 0) await lane.announce(left.pop(), keyPair).finished();
          };
          await Promise.all(lanes.slice(0, 8).map(announceAll));
        },
        async locate(n, lane) {
          for await (const { peers } of lanes[lane].lookup(topics[n])) {
            if (peers.some(({ publicKey }) => publicKey.equals(keyPair.publicKey))) return true;
          }
          return false;
        },
        put: async (key, value, lane) => hashes.set(key, (await lanes[lane].immutablePut(Buffer.from(value))).hash),
        get: async (key, lane) => (await lanes[lane].immutableGet(hashes.get(key)))?.value.toString(),
      };
    },
  },
];
