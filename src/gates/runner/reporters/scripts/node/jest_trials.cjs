// Stands in for Jest's `testRunner`, and has it repeat the tests of a file as `trials.cjs` asks.
'use strict';

const trials = require('./trials.cjs');

/**
 * @typedef {object} Test
 * @property {unknown[]} errors
 * @property {number} invocations
 * @property {boolean} [concurrent]
 * @property {boolean} [failing]
 */

/** Returns what hears the events of one file. @param {any} scope The file's global object. */
function listenerFor(scope) {
  /** A test's real errors are held back, since it would be retried for as long as it has any. */
  const realErrors = new Map();

  /** @param {Test} test */
  function onDone(test) {
    const next = trials.end(test, test.errors.length === 0);
    if (next === 'failed') realErrors.set(test, test.errors);
    test.errors = next === 'again' ? [trials.AGAIN] : [];
    test.invocations = 1;
  }

  /** @param {{name: string, test: Test}} event */
  return ({ name, test }) => {
    if (name === 'run_describe_start') {
      scope[Symbol.for('RETRY_TIMES')] = trials.RETRIES;
      scope[Symbol.for('RETRY_IMMEDIATELY')] = true;
      scope[Symbol.for('WAIT_BEFORE_RETRY')] = 0;
    } else if (name === 'test_start' && !test.concurrent && !test.failing) {
      trials.begin(test);
    } else if (name === 'test_skip' || name === 'test_todo') {
      trials.end(test, false);
    } else if (name === 'test_done') {
      onDone(test);
    } else if (name === 'run_finish') {
      for (const [failed, errors] of realErrors) failed.errors = errors;
    }
  };
}

/** @param {unknown} globalConfig @param {any} config @param {any} environment @param {unknown[]} rest */
module.exports = (globalConfig, config, environment, ...rest) => {
  const listen = listenerFor(environment.global);
  const { handleTestEvent } = environment;
  /** @param {any} event @param {unknown} state */
  environment.handleTestEvent = (event, state) => {
    listen(event);
    return handleTestEvent && handleTestEvent.call(environment, event, state);
  };
  trials.answerSwitchesIn(environment.global);
  const runner = require(config.galleyTestRunner);
  return (runner.default || runner)(globalConfig, config, environment, ...rest);
};
