// What a tabwarden script can use. `tabwarden types` prints these files as one.

/// <reference lib="esnext" />
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
/// <reference path="job.d.ts" />
/// <reference path="page.d.ts" />
/// <reference path="dollar.d.ts" />
/// <reference path="sys.d.ts" />
/// <reference path="sys-results.d.ts" />
/// <reference path="test.d.ts" />
/// <reference path="modules.d.ts" />
