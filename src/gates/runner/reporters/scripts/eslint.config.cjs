'use strict';

// The reporters run in the project's own Node, so their syntax is that of version 12.
const syntax = { selector: 'ChainExpression, LogicalExpression[operator="??"]', message: 'Node 12 lacks this.' };

module.exports = [
  require('@eslint/js').configs.recommended,
  {
    languageOptions: { ecmaVersion: 2020 },
    // TypeScript knows which names are defined.
    rules: { 'no-restricted-syntax': ['error', syntax], 'no-undef': 'off' },
  },
];
