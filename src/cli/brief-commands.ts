/** Clients that scripts run again and again, and whose time goes mostly on starting. They share one bundle. */
export const briefCommands: readonly string[] = [
  ...['status', 'members', 'lookup'],
  ...['put', 'get', 'delete', 'scan', 'increment', 'watch'],
  ...['add', 'fetch', 'files', 'remove'],
];
