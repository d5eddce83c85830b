// Type-checks the given scripts against types/tabwarden.d.ts. `tsc` alone refuses a `return` outside a function, so
// each is shown to it inside the function whose body it is, with its lines where they were.

import { resolve } from 'node:path';
import ts from 'typescript';

const scripts = process.argv.slice(2).map(path => resolve(path));
const { options, fileNames } = ts.getParsedCommandLineOfConfigFile('types/tsconfig.json', undefined, ts.sys);
const host = ts.createCompilerHost(options);
host.readFile = path => {
  const text = ts.sys.readFile(path);
  const isBody = scripts.includes(resolve(path)) && !/^(import|export) /m.test(text);
  return isBody ? `export default async function () { ${text}\n}` : text;
};

const problems = ts.getPreEmitDiagnostics(ts.createProgram([...fileNames, ...scripts], options, host));
process.stderr.write(ts.formatDiagnostics(problems, host));
process.exitCode = problems.length ? 1 : 0;
