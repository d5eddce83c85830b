-- The rows of a store with schema 2, for the test of later migrations.

INSERT INTO "failures" VALUES(1,1,'SCRIPT_ERROR','shop.example');
INSERT INTO "failures" VALUES(1,2,'SCRIPT_ERROR','shop.example');
INSERT INTO "jobs" VALUES(1,0,'shop.example',0,NULL,NULL,'{"url":"https://shop.example/0","n":0}',1798581229853,NULL);
INSERT INTO "jobs" VALUES(1,1,'shop.example',0,NULL,NULL,'{"url":"https://shop.example/1","n":1}',1798581229853,NULL);
INSERT INTO "jobs" VALUES(1,2,'shop.example',1,NULL,NULL,'{"url":"https://shop.example/2","n":2}',1798581229866,NULL);
INSERT INTO "outcomes" VALUES(1,1,'failed',1,1798581229865,9,'bd4a8ef39da31a79dfe684862a7378cf',0,'SCRIPT_ERROR','no price (prices.js:1)',NULL,NULL,NULL,NULL,1798581229855);
INSERT INTO "outcomes" VALUES(1,0,'completed',1,1798581229866,10,'6c4e05ee790f2e7f91c2f75953079f83',1,NULL,NULL,NULL,NULL,'{"price":5}',NULL,1798581229854);
INSERT INTO "outcomes" VALUES(1,2,'failed',1,1798581229867,0,'95f44fadc47d5713856786447df66fa2',0,'SCRIPT_ERROR','no price (prices.js:1)',NULL,NULL,NULL,NULL,1798581229866);
INSERT INTO "runs" VALUES(1,'3b2371c87e3b','prices','prices.js',1798581229853,1798581229867,1,3,1,2,0,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "seen" VALUES(1,X'4ECC03F9D6F5AD2507F4C1F8E5678136',0);
INSERT INTO "seen" VALUES(1,X'7238951E1EC0CB2988F0E1F38EB45B34',2);
INSERT INTO "seen" VALUES(1,X'74259486F7CF5A614CA436F34A208171',1);
INSERT INTO "specs" VALUES(1,'{"program":{"script":{"entry":"prices.js","files":{"prices.js":"if (input.n) throw new Error(''no price''); await enqueue([{url:''https://shop.example/2'', n: 2}]); return {price: 5}\n"}}},"setup":null,"shape":{"url":null,"set":{}},"output":{"path":"/project/prices.csv","columns":["url","price"]},"settings":{"jobs":null,"timeout":null,"retries":null,"limits":{},"context":[],"require":[],"max_failed":null,"accept_status":[],"allow":["shop.example"],"deny":[],"only":true,"proxy":[],"insecure":null,"profile":null,"setup":null,"secret":[],"auth":[],"header":[],"isolation":null,"browser":null,"connect":null,"headed":null,"block":[],"user_agent":null,"viewport":null,"locale":null,"timezone":null,"max_jobs":null,"max_depth":null,"per_host":null,"delay":null,"robots":null,"nats":null,"nats_creds":null,"nats_ca":null,"data_dir":null,"site":{}},"settingsFile":"/project/tabwarden.toml","withheld":[],"sourceFile":"/project/prices.js","caller":null,"traceParent":null,"firstPage":"input","files":{}}',NULL);
