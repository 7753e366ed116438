#!/usr/bin/env node
// Built as CommonJS: starting Node's loader of ES modules would take a brief command longer than its work.
import { join } from 'node:path';
import { briefCommands } from './brief-commands.ts';
import { loadCached } from './code-cache.ts';
import type * as Program from './program.ts';

const name = process.argv[2] ?? '';

if (briefCommands.includes(name)) {
  const { exports, keep } = loadCached<typeof Program>(join(__dirname, 'brief.js'), name);
  // A run that ended early has compiled too little to be worth keeping.
  exports.run().then((isComplete) => isComplete && keep());
} else import('./program.ts').then(({ run }) => run());
