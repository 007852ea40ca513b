// Ends this process if a mutant hangs it. A loop may never give way to a timer, so the watching is done by a thread.
'use strict';

const { Worker, workerData } = require('worker_threads');
const { mark } = require('./report.cjs');

const TIME_FACTOR = 6;
const GRACE_MS = 1000;
/** The places in the memory that the two threads share. `TURN` changes with each order. With no limit, all is well. */
const TURN = 0;
const MUTANT = 1;
const LIMIT_MS = 2;

class Watchdog {
  constructor() {
    this.orders = new Int32Array(new SharedArrayBuffer(12));
    this.hasThread = false;
  }

  /** @param {number} mutant @param {number} usualMs The time that the test takes without it. */
  watch(mutant, usualMs) {
    if (!this.hasThread) new Worker(__filename, { workerData: this.orders, env: {}, execArgv: [] }).unref();
    this.hasThread = true;
    Atomics.store(this.orders, MUTANT, mutant);
    this.setLimit(usualMs * TIME_FACTOR + GRACE_MS);
  }

  rest() {
    this.setLimit(0);
  }

  /** @param {number} limitMs */
  setLimit(limitMs) {
    Atomics.store(this.orders, LIMIT_MS, limitMs);
    Atomics.add(this.orders, TURN, 1);
    Atomics.notify(this.orders, TURN);
  }
}

/** @param {Int32Array} orders */
function keepWatch(orders) {
  for (;;) {
    const turn = Atomics.load(orders, TURN);
    if (Atomics.wait(orders, TURN, turn, Atomics.load(orders, LIMIT_MS) || Infinity) === 'timed-out') {
      mark(`suspect-${Atomics.load(orders, MUTANT)}`);
      process.kill(process.pid, 'SIGKILL');
    }
  }
}

if (require.main === module) keepWatch(workerData);

module.exports = { Watchdog };
