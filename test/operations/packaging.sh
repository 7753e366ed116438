#!/bin/sh
# Installs the committed package as its users would, in empty folders. It needs the npm registry.
set -eu
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

install_and_demo() {
  cd "$(mktemp -d "$work/app.XXXXXX")"
  echo '{ "type": "module" }' > package.json
  npm install --no-audit --no-fund "$@"
  npx weftnet demo
  echo "ok: npm install $*"
}

tarball=$work/$(cd "$root" && npm pack --silent --pack-destination "$work" | tail -n 1)
install_and_demo --ignore-scripts "$tarball"

npm install --no-audit --no-fund publint typescript @types/node@20
npx publint run "$tarball" --strict
cat > app.ts <<'APP'
import { connect, createNode, WeftnetError } from 'weftnet';
import { createTestnet } from 'weftnet/testnet';

const node = await createNode({ handlers: { double: (_call, n: number) => 2 * n } });
export const doubled: number = await node.call('key', 'double', 2);
export const name: string | undefined = await (await connect()).store<string>('users').get('ada');
export const others = [createTestnet, WeftnetError];
APP
npx tsc --noEmit --strict --skipLibCheck false --module nodenext --target es2022 --types node app.ts
echo 'ok: publint and a strict consumer'

install_and_demo "$tarball"
install_and_demo "git+file://$root#$(git -C "$root" rev-parse HEAD)"
