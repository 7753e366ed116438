/** How long a node holds up the event loop of the process that it lives in, while others give it work. */
export function guest(withMesh, report) {
  return withMesh({ embedded: true }, async (mesh) => {
    const during = async (During, work) => {
      await mesh.call('startWatchingLoop');
      await work();
      report({ During, ...(await mesh.call('stopWatchingLoop')) });
    };
    const other = await mesh.secondCaller();
    const folder = mesh.site.folder('files');
    await during('Loading 1,000,000 records, with checkpoints and compaction', () => other('load', { keys: 1e6 }));
    await during('Puts and gets, 64 in flight', () => other('records', { seconds: 4 }));
    await during('Adding and fetching 256 MiB', () => other('files', { bytes: 2 ** 28, folder }));
    await during('Sending snapshots and files to repair a lost node', async () => {
      await mesh.replaceServer();
      await other('untilWhole', 3);
    });
    await mesh.call('restartEmpty', mesh.site.folder('embedded-again'));
    await during('Receiving them', () => other('untilWhole', 3));
  });
}
