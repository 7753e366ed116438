import { fetchFile } from './large-file.js';
import { locate } from './objects.js';
import { broadcast, call, increment, watch } from './owners.js';
import { get, medianLatency, put, replay, scan } from './workloads.js';

export const inFlight = 64;

/**
 * `subject` is the Weftnet system. `peers` gives each peer's target for the subject's figure divided by the peer's, or
 * null for a peer that is only shown. `keys` is how many records are stored first.
 */
export const rows = [
  {
    name: 'put',
    title: 'Durable put',
    workload: put,
    subject: 'weftnet',
    peers: { etcd: 5, 'valkey-replicated': 2 },
  },
  {
    name: 'get',
    title: 'Get',
    workload: get,
    keys: 100_000,
    subject: 'weftnet',
    peers: { etcd: 20, 'valkey-cluster': 2, 'valkey-cluster-pipelined': null },
  },
  {
    name: 'trace',
    title: 'Get, replaying a trace',
    workload: replay,
    subject: 'weftnet',
    peers: { 'valkey-single': 3, 'valkey-single-pipelined': null },
  },
  {
    name: 'put-latency',
    title: 'One put at a time',
    workload: medianLatency(put),
    subject: 'weftnet',
    peers: { etcd: 1 / 2 },
  },
  {
    name: 'get-latency',
    title: 'One get at a time',
    workload: medianLatency(get),
    keys: 100_000,
    subject: 'weftnet',
    peers: { etcd: 1 / 5 },
  },
  {
    name: 'put-16',
    title: 'Put, 16 nodes',
    workload: put,
    subject: 'weftnet-16',
    peers: { hyperdht: 20 },
  },
  {
    name: 'get-16',
    title: 'Get, 16 nodes',
    workload: get,
    // A hyperdht node keeps at most 32,768 values, and storing even that many would take most of a minute.
    keys: 2_000,
    subject: 'weftnet-16',
    peers: { hyperdht: 20 },
  },
  {
    name: 'scan',
    title: 'Scan again, unchanged',
    workload: scan(),
    keys: 10_000,
    subject: 'weftnet-ordered',
    peers: { etcd: 2, weftnet: null },
  },
  {
    name: 'scan-changed',
    title: 'Scan after changes',
    workload: scan(250),
    keys: 10_000,
    subject: 'weftnet-ordered',
    peers: { etcd: 2 },
  },
  {
    name: 'put-ordered',
    title: 'Durable put, ordered',
    workload: put,
    subject: 'weftnet-ordered',
    peers: { etcd: null, weftnet: null },
  },
  {
    name: 'get-ordered',
    title: 'Get, ordered',
    workload: get,
    keys: 100_000,
    subject: 'weftnet-ordered',
    peers: { etcd: null, weftnet: null },
  },
  {
    name: 'call',
    title: 'Call forwarded to its owner',
    workload: call,
    subject: 'weftnet-handlers',
    peers: { 'node-http': 3 },
  },
  {
    name: 'increment',
    title: 'Durable increment',
    workload: increment,
    subject: 'weftnet',
    peers: { 'valkey-replicated': null },
  },
  {
    name: 'broadcast',
    title: 'Broadcast, until received',
    workload: broadcast,
    subject: 'weftnet',
    peers: { 'valkey-single': null, 'valkey-single-pipelined': null },
  },
  {
    name: 'watch-latency',
    title: 'One put at a time, until watched',
    workload: medianLatency(watch),
    subject: 'weftnet',
    peers: { etcd: null },
  },
  {
    name: 'locate',
    title: 'Locate, 16 nodes',
    workload: locate,
    subject: 'weftnet-16',
    peers: { hyperdht: 10 },
  },
  {
    name: 'fetch',
    title: 'Fetch a 256 MiB file',
    workload: fetchFile,
    subject: 'weftnet-files',
    peers: { webtorrent: 2, hyperdrive: 2 },
  },
];
