import js from '@eslint/js';
import globals from 'globals';

/** Wraps a guest script in the async function whose body it is, unless it is a module. Its lines keep their numbers. */
const guestScript = {
  preprocess: text => [/^(import|export) /m.test(text) ? text : `export default async function () { ${text}\n}`],
  postprocess: messages => messages.flat(),
};

export default [
  { ignores: ['target/', '.tools/', '**/node_modules/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'prefer-const': 'error',
      'no-var': 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      // `tsc` knows each area's globals, and reports an unknown name.
      'no-undef': 'off',
    },
  },
  {
    // The files of a page or an in-page library are joined into one scope, where they use each other's names.
    files: ['author/js/{page,saved}/*.js', '{browser,inpage}/js/**/*.js', 'dashboards/web/*.js'],
    languageOptions: { sourceType: 'script' },
    rules: { 'no-unused-vars': ['error', { vars: 'local', argsIgnorePattern: '^_' }] },
  },
  {
    files: [
      '{benches,examples}/**/*.js',
      '{jobs,qa,server}/js/*.js',
      'src/*.js',
      'tests/e2e/{dashboard,engines,fuzz}/*.js',
      'tests/e2e/{intl,parser}/compare.js',
      'tests/e2e/reuse/job.js',
    ],
    processor: guestScript,
  },
  // These are joined to a prelude and to the code that runs their cases.
  { files: ['tests/e2e/page/*.js', 'tests/e2e/dashboard/prelude.js'], rules: { 'no-unused-vars': 'off' } },
  { files: ['**/*.mjs'], languageOptions: { globals: globals.node }, rules: { 'no-undef': 'error' } },
  // These hand functions to a page.
  { files: ['tests/e2e/gateway/*.mjs'], languageOptions: { globals: globals.browser } },
];
