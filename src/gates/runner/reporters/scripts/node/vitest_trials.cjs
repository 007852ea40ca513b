// Extends Vitest's runner, so that it repeats tests as `trials.cjs` asks.
'use strict';

const trials = require('./trials.cjs');

/** @param {any} test */
function isRepeatable(test) {
  return !test.concurrent && !test.fails && !test.repeats;
}

/** @param {any} Runner Vitest's own. @param {object} scope The tests' global object. */
function withTrials(Runner, scope) {
  trials.answerSwitchesIn(scope);
  /** A test's real errors are held back, since it would be retried for as long as it fails. */
  const realErrors = new WeakMap();

  /** @param {any} test */
  function onAttemptEnd(test) {
    const { result } = test;
    const next = trials.end(test, result.state === 'pass');
    if (next === 'failed' && result.state !== 'fail') return;
    if (next === 'failed') realErrors.set(test, result.errors);
    result.state = next === 'again' ? 'fail' : 'pass';
    result.errors = next === 'again' ? [{ message: trials.AGAIN.message }] : undefined;
    result.retryCount = 0;
  }

  return class extends Runner {
    /** @param {any} test */
    onBeforeRunTask(test) {
      if (isRepeatable(test)) test.retry = trials.RETRIES;
      return super.onBeforeRunTask(test);
    }

    /** @param {any} test @param {unknown} options */
    onBeforeTryTask(test, options) {
      if (isRepeatable(test)) {
        // These are called last to first, after the test's hooks.
        test.onFinished = [() => onAttemptEnd(test)];
        trials.begin(test);
      }
      return super.onBeforeTryTask(test, options);
    }

    /** @param {any} test */
    onAfterRunTask(test) {
      if (realErrors.has(test)) Object.assign(test.result, { state: 'fail', errors: realErrors.get(test) });
      return super.onAfterRunTask(test);
    }
  };
}

module.exports = { withTrials };
