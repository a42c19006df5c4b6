BEGIN TRANSACTION;
CREATE TABLE audit_chains (
            path TEXT PRIMARY KEY, chain TEXT NOT NULL, lines INTEGER NOT NULL, head TEXT NOT NULL
        ) WITHOUT ROWID;
CREATE TABLE days (
            day INTEGER PRIMARY KEY,
            cost INTEGER NOT NULL,
            added_budget INTEGER NOT NULL,
            granted_budget INTEGER NOT NULL DEFAULT 0
        );
INSERT INTO "days" VALUES(20818,11000,0,0);
CREATE TABLE events (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            run_id TEXT NOT NULL,
            cost_before INTEGER NOT NULL,
            record TEXT NOT NULL
        );
INSERT INTO "events" VALUES(1,'edits',0,'{"type":"start","at":1798702615.414925,"key":"40d4a4cd","version":1}');
INSERT INTO "events" VALUES(2,'edits',0,'{"type":"model","step":1,"at":1798702615.487,"key":"40d4a4cd","version":1,"model":"gpt-4o","input_tokens":900,"output_tokens":50,"cost":2750}');
INSERT INTO "events" VALUES(3,'edits',2750,'{"type":"tool","step":2,"at":1798702615.496,"turn":2,"key":"40d4a4cd","version":1,"tool":"Edit","kind":"edit","call":"921aa4f3062ed237","result":"c7948b622541c435","changes":true,"target":"ecd0c630854f5286","shift":[0,0],"before":"a73062c0e5b27854","after":"dc20acafac1c6bed","preview":"src/cart"}');
INSERT INTO "events" VALUES(4,'edits',2750,'{"type":"tool","step":3,"at":1798702615.539,"turn":3,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0b8c601e6052e9da","result":"5c7e30d86835a16c","failure":"af50eb5b0164aaf7","tests":{"failed":1,"passed":9,"failing":["tests/test_cart.py::test_t0"],"digest":"5e399be5d923f826","scope":"2ece2616c54f5701"},"preview":"pytest","error":"assert 100 == 90"}');
INSERT INTO "events" VALUES(5,'edits',2750,'{"type":"model","step":4,"at":1798702615.541,"key":"40d4a4cd","version":1,"model":"gpt-4o","input_tokens":900,"output_tokens":50,"cost":2750}');
INSERT INTO "events" VALUES(6,'edits',5500,'{"type":"tool","step":5,"at":1798702615.542,"turn":5,"key":"40d4a4cd","version":1,"tool":"Edit","kind":"edit","call":"c2efe423515e2d88","result":"c7948b622541c435","changes":true,"target":"ecd0c630854f5286","shift":[0,0],"before":"984599d3bc56c5b5","after":"2b62b2bffcdf6a2f","preview":"src/cart"}');
INSERT INTO "events" VALUES(7,'edits',5500,'{"type":"tool","step":6,"at":1798702615.544,"turn":6,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0b8c601e6052e9da","result":"5c7e30d86835a16c","failure":"af50eb5b0164aaf7","tests":{"failed":1,"passed":9,"failing":["tests/test_cart.py::test_t0"],"digest":"5e399be5d923f826","scope":"2ece2616c54f5701"},"preview":"pytest","error":"assert 100 == 90"}');
INSERT INTO "events" VALUES(8,'edits',5500,'{"type":"model","step":7,"at":1798702615.545,"key":"40d4a4cd","version":1,"model":"gpt-4o","input_tokens":900,"output_tokens":50,"cost":2750}');
INSERT INTO "events" VALUES(9,'edits',8250,'{"type":"tool","step":8,"at":1798702615.545,"turn":8,"key":"40d4a4cd","version":1,"tool":"Edit","kind":"edit","call":"e25c743bf62cdfeb","result":"c7948b622541c435","changes":true,"target":"ecd0c630854f5286","shift":[0,0],"before":"44e1d2580d4c1f89","after":"53a6b5f1cd2140ce","preview":"src/cart"}');
INSERT INTO "events" VALUES(10,'edits',8250,'{"type":"tool","step":9,"at":1798702615.547,"turn":9,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0b8c601e6052e9da","result":"5c7e30d86835a16c","failure":"af50eb5b0164aaf7","tests":{"failed":1,"passed":9,"failing":["tests/test_cart.py::test_t0"],"digest":"5e399be5d923f826","scope":"2ece2616c54f5701"},"preview":"pytest","error":"assert 100 == 90"}');
INSERT INTO "events" VALUES(11,'edits',8250,'{"type":"model","step":10,"at":1798702615.565,"key":"40d4a4cd","version":1,"model":"gpt-4o","input_tokens":900,"output_tokens":50,"cost":2750}');
INSERT INTO "events" VALUES(12,'edits',11000,'{"type":"tool","step":11,"at":1798702615.566,"turn":11,"key":"40d4a4cd","version":1,"tool":"Edit","kind":"edit","call":"c06095b129f145d5","result":"c7948b622541c435","changes":true,"target":"ecd0c630854f5286","shift":[0,0],"before":"dd70a959a1a4eef8","after":"0cfcfea93a5ada9e","preview":"src/cart"}');
INSERT INTO "events" VALUES(13,'edits',11000,'{"type":"tool","step":12,"at":1798702615.568,"turn":12,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0b8c601e6052e9da","result":"5c7e30d86835a16c","failure":"af50eb5b0164aaf7","tests":{"failed":1,"passed":9,"failing":["tests/test_cart.py::test_t0"],"digest":"5e399be5d923f826","scope":"2ece2616c54f5701"},"preview":"pytest","error":"assert 100 == 90"}');
INSERT INTO "events" VALUES(14,'edits',11000,'{"type":"pause","at":1798702615.568,"actor":"no_progress"}');
INSERT INTO "events" VALUES(15,'errors',0,'{"type":"start","at":1798702615.571122,"key":"40d4a4cd","version":1}');
INSERT INTO "events" VALUES(16,'errors',0,'{"type":"tool","step":1,"at":1798702615.578,"turn":1,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"977863044f56a427","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 0","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(17,'errors',0,'{"type":"tool","step":2,"at":1798702615.579,"turn":2,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f136ca005c6ca2ab","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 1","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(18,'errors',0,'{"type":"tool","step":3,"at":1798702615.58,"turn":3,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b2c4d0791605f045","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 2","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(19,'errors',0,'{"type":"tool","step":4,"at":1798702615.582,"turn":4,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"c222a981438dc024","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 3","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(20,'errors',0,'{"type":"tool","step":5,"at":1798702615.583,"turn":5,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6493ce3b05b83775","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 4","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(21,'errors',0,'{"type":"tool","step":6,"at":1798702615.585,"turn":6,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5da250fd0257473c","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 5","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(22,'errors',0,'{"type":"tool","step":7,"at":1798702615.586,"turn":7,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"aacb97b3bd50e636","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 6","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(23,'errors',0,'{"type":"tool","step":8,"at":1798702615.587,"turn":8,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7a0628c59a5d716a","result":"9e5340661faaf222","failure":"4d68cbfec2e42559","preview":"./load 7","error":"Error: no table orders"}');
INSERT INTO "events" VALUES(24,'errors',0,'{"type":"pause","at":1798702615.587,"actor":"same_error"}');
INSERT INTO "events" VALUES(25,'reads',0,'{"type":"start","at":1798702615.5893073,"key":"40d4a4cd","version":1}');
INSERT INTO "events" VALUES(26,'reads',0,'{"type":"tool","step":1,"at":1798702615.591,"turn":1,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"c8e06a9c528e717e","result":"3f269c9822a9e1e4","target":"91ce97f1724b05d3","span":[1,99],"preview":"a.py:1-99"}');
INSERT INTO "events" VALUES(27,'reads',0,'{"type":"tool","step":2,"at":1798702615.591,"turn":2,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"0bbb9c520bf5f47d","result":"4542ea8442cc1fc9","target":"91ce97f1724b05d3","span":[2,99],"preview":"a.py:2-99"}');
INSERT INTO "events" VALUES(28,'reads',0,'{"type":"tool","step":3,"at":1798702615.592,"turn":3,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"3431210f4c7bb494","result":"73092018ff3c4523","target":"91ce97f1724b05d3","span":[3,99],"preview":"a.py:3-99"}');
INSERT INTO "events" VALUES(29,'reads',0,'{"type":"tool","step":4,"at":1798702615.593,"turn":4,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"dbf1d480addfc426","result":"717319709850e2fe","target":"91ce97f1724b05d3","span":[4,99],"preview":"a.py:4-99"}');
INSERT INTO "events" VALUES(30,'reads',0,'{"type":"tool","step":5,"at":1798702615.593,"turn":5,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"ccb42adbf7a338cb","result":"458e00909cc6c934","target":"91ce97f1724b05d3","span":[5,99],"preview":"a.py:5-99"}');
INSERT INTO "events" VALUES(31,'reads',0,'{"type":"tool","step":6,"at":1798702615.594,"turn":6,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"1e97709df378f1be","result":"754b4c112a2c4723","target":"91ce97f1724b05d3","span":[6,99],"preview":"a.py:6-99"}');
INSERT INTO "events" VALUES(32,'reads',0,'{"type":"tool","step":7,"at":1798702615.595,"turn":7,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"0abc07c8dc4525d5","result":"e8a52e23e0a4235a","target":"91ce97f1724b05d3","span":[7,99],"preview":"a.py:7-99"}');
INSERT INTO "events" VALUES(33,'reads',0,'{"type":"tool","step":8,"at":1798702615.595,"turn":8,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"05ea03f83db80428","result":"62c4c8db5e7b99d3","target":"91ce97f1724b05d3","span":[8,99],"preview":"a.py:8-99"}');
INSERT INTO "events" VALUES(34,'reads',0,'{"type":"tool","step":9,"at":1798702615.596,"turn":9,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"8b5e5aa81b4ef8e4","result":"7d64a8fe0cde8059","target":"91ce97f1724b05d3","span":[9,99],"preview":"a.py:9-99"}');
INSERT INTO "events" VALUES(35,'reads',0,'{"type":"tool","step":10,"at":1798702615.596,"turn":10,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"ab35a042632270cd","result":"bf971494da5859c1","target":"91ce97f1724b05d3","span":[10,99],"preview":"a.py:10-99"}');
INSERT INTO "events" VALUES(36,'reads',0,'{"type":"tool","step":11,"at":1798702615.598,"turn":11,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"a3606060eedf99a3","result":"a4364d39e0d1373c","target":"91ce97f1724b05d3","span":[11,99],"preview":"a.py:11-99"}');
INSERT INTO "events" VALUES(37,'reads',0,'{"type":"tool","step":12,"at":1798702615.599,"turn":12,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"0fcbdd77aa6e09ff","result":"4e5e50996fdccb19","target":"91ce97f1724b05d3","span":[12,99],"preview":"a.py:12-99"}');
INSERT INTO "events" VALUES(38,'reads',0,'{"type":"tool","step":13,"at":1798702615.599,"turn":13,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"8a165cc5a0a74568","result":"7b393768fa58805d","target":"91ce97f1724b05d3","span":[13,99],"preview":"a.py:13-99"}');
INSERT INTO "events" VALUES(39,'reads',0,'{"type":"tool","step":14,"at":1798702615.6,"turn":14,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"d01a7c47adabb21f","result":"d1e65ac1048fe4b4","target":"91ce97f1724b05d3","span":[14,99],"preview":"a.py:14-99"}');
INSERT INTO "events" VALUES(40,'reads',0,'{"type":"tool","step":15,"at":1798702615.601,"turn":15,"key":"40d4a4cd","version":1,"tool":"Read","kind":"read","call":"f3b88884d6139443","result":"0f7b70ec89560ac8","target":"91ce97f1724b05d3","span":[15,99],"preview":"a.py:15-99"}');
INSERT INTO "events" VALUES(41,'reads',0,'{"type":"pause","at":1798702615.601,"actor":"rereading"}');
INSERT INTO "events" VALUES(42,'cycle',0,'{"type":"start","at":1798702615.603648,"key":"40d4a4cd","version":1}');
INSERT INTO "events" VALUES(43,'cycle',0,'{"type":"tool","step":1,"at":1798702615.606,"turn":1,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f4c89aa717dfead8","result":"70eac969a9cccebe","preview":"./a"}');
INSERT INTO "events" VALUES(44,'cycle',0,'{"type":"tool","step":2,"at":1798702615.607,"turn":2,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ce2ceb5ff3164370","result":"92d8ca4f72f189d6","preview":"./b"}');
INSERT INTO "events" VALUES(45,'cycle',0,'{"type":"tool","step":3,"at":1798702615.608,"turn":3,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f4c89aa717dfead8","result":"70eac969a9cccebe","preview":"./a"}');
INSERT INTO "events" VALUES(46,'cycle',0,'{"type":"tool","step":4,"at":1798702615.608,"turn":4,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ce2ceb5ff3164370","result":"92d8ca4f72f189d6","preview":"./b"}');
INSERT INTO "events" VALUES(47,'cycle',0,'{"type":"tool","step":5,"at":1798702615.609,"turn":5,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f4c89aa717dfead8","result":"70eac969a9cccebe","preview":"./a"}');
INSERT INTO "events" VALUES(48,'cycle',0,'{"type":"tool","step":6,"at":1798702615.61,"turn":6,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ce2ceb5ff3164370","result":"92d8ca4f72f189d6","preview":"./b"}');
INSERT INTO "events" VALUES(49,'cycle',0,'{"type":"tool","step":7,"at":1798702615.611,"turn":7,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f4c89aa717dfead8","result":"70eac969a9cccebe","preview":"./a"}');
INSERT INTO "events" VALUES(50,'cycle',0,'{"type":"tool","step":8,"at":1798702615.612,"turn":8,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ce2ceb5ff3164370","result":"92d8ca4f72f189d6","preview":"./b"}');
INSERT INTO "events" VALUES(51,'cycle',0,'{"type":"pause","at":1798702615.612,"actor":"cyclic_loop"}');
INSERT INTO "events" VALUES(52,'going',0,'{"type":"start","at":1798702615.6141672,"key":"40d4a4cd","version":1}');
INSERT INTO "events" VALUES(53,'going',0,'{"type":"tool","step":1,"at":1798702615.615,"turn":1,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"fc8bb8e43e877c5a","result":"671410186b136ba1","preview":"./step 0"}');
INSERT INTO "events" VALUES(54,'going',0,'{"type":"tool","step":2,"at":1798702615.616,"turn":2,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e69148c40456d356","result":"ab596b2b04e2b2ea","preview":"./step 1"}');
INSERT INTO "events" VALUES(55,'going',0,'{"type":"tool","step":3,"at":1798702615.617,"turn":3,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e7cedee61627e2d4","result":"1fad4a1d648b8108","preview":"./step 2"}');
INSERT INTO "events" VALUES(56,'going',0,'{"type":"tool","step":4,"at":1798702615.617,"turn":4,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8028829198cbc0e4","result":"3ccc0e6527400241","preview":"./step 3"}');
INSERT INTO "events" VALUES(57,'going',0,'{"type":"tool","step":5,"at":1798702615.618,"turn":5,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4822d0f180eaeb62","result":"e2afa5aaea3bd493","preview":"./step 4"}');
INSERT INTO "events" VALUES(58,'going',0,'{"type":"tool","step":6,"at":1798702615.619,"turn":6,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5b9e755f599a323d","result":"4dfa26265f94e03c","preview":"./step 5"}');
INSERT INTO "events" VALUES(59,'going',0,'{"type":"tool","step":7,"at":1798702615.619,"turn":7,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"034079248430e971","result":"80e37d3a1ad3e4db","preview":"./step 6"}');
INSERT INTO "events" VALUES(60,'going',0,'{"type":"tool","step":8,"at":1798702615.62,"turn":8,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b96d8364124165fb","result":"26ef10c24bdb2607","preview":"./step 7"}');
INSERT INTO "events" VALUES(61,'going',0,'{"type":"tool","step":9,"at":1798702615.621,"turn":9,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e3661dc53960901f","result":"e7e220a496066806","preview":"./step 8"}');
INSERT INTO "events" VALUES(62,'going',0,'{"type":"tool","step":10,"at":1798702615.622,"turn":10,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1bba14866fe95f63","result":"78e51a1671db10a9","preview":"./step 9"}');
INSERT INTO "events" VALUES(63,'going',0,'{"type":"tool","step":11,"at":1798702615.622,"turn":11,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ebc44e4cea710a70","result":"d637b2e600b6ca6f","preview":"./step 10"}');
INSERT INTO "events" VALUES(64,'going',0,'{"type":"tool","step":12,"at":1798702615.623,"turn":12,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"2e16f925ebcd79d3","result":"97ebd1791e0a3114","preview":"./step 11"}');
INSERT INTO "events" VALUES(65,'going',0,'{"type":"tool","step":13,"at":1798702615.624,"turn":13,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"01363e5a7800070d","result":"66e9e54bfcbeebb0","preview":"./step 12"}');
INSERT INTO "events" VALUES(66,'going',0,'{"type":"tool","step":14,"at":1798702615.624,"turn":14,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b3937b5689898cb4","result":"b4a974bc524f741e","preview":"./step 13"}');
INSERT INTO "events" VALUES(67,'going',0,'{"type":"tool","step":15,"at":1798702615.625,"turn":15,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"81135a6a2e07203b","result":"88a8441eddca6891","preview":"./step 14"}');
INSERT INTO "events" VALUES(68,'going',0,'{"type":"tool","step":16,"at":1798702615.626,"turn":16,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f8781bbf2a4d5f0b","result":"e69638df28eca56f","preview":"./step 15"}');
INSERT INTO "events" VALUES(69,'going',0,'{"type":"tool","step":17,"at":1798702615.626,"turn":17,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"abf2836823b757fc","result":"9593b658a8e9daf3","preview":"./step 16"}');
INSERT INTO "events" VALUES(70,'going',0,'{"type":"tool","step":18,"at":1798702615.627,"turn":18,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7dce0a587499175f","result":"6289d47a4471d2f2","preview":"./step 17"}');
INSERT INTO "events" VALUES(71,'going',0,'{"type":"tool","step":19,"at":1798702615.628,"turn":19,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1a4fe76a68e9c3a2","result":"d7b0f8cbc278b4ac","preview":"./step 18"}');
INSERT INTO "events" VALUES(72,'going',0,'{"type":"tool","step":20,"at":1798702615.629,"turn":20,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5dc31f3e8746caa0","result":"80be28314f9849ba","preview":"./step 19"}');
INSERT INTO "events" VALUES(73,'going',0,'{"type":"tool","step":21,"at":1798702615.629,"turn":21,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3219e7c8d3b90ea6","result":"d32804b7a4f6e278","preview":"./step 20"}');
INSERT INTO "events" VALUES(74,'going',0,'{"type":"tool","step":22,"at":1798702615.63,"turn":22,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"30111922062c9d8e","result":"646de47c46ec1c76","preview":"./step 21"}');
INSERT INTO "events" VALUES(75,'going',0,'{"type":"tool","step":23,"at":1798702615.631,"turn":23,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6e904634b8128bf5","result":"5b6f552fbbc57da7","preview":"./step 22"}');
INSERT INTO "events" VALUES(76,'going',0,'{"type":"tool","step":24,"at":1798702615.632,"turn":24,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"9142fe3125a28e2c","result":"c4d1c045857e1dff","preview":"./step 23"}');
INSERT INTO "events" VALUES(77,'going',0,'{"type":"tool","step":25,"at":1798702615.632,"turn":25,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"abaaca4c655eb554","result":"fa91f921e2dcfe9f","preview":"./step 24"}');
INSERT INTO "events" VALUES(78,'going',0,'{"type":"tool","step":26,"at":1798702615.633,"turn":26,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"265ebc908734a6db","result":"0f9e84e457e53c1b","preview":"./step 25"}');
INSERT INTO "events" VALUES(79,'going',0,'{"type":"tool","step":27,"at":1798702615.634,"turn":27,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"89a66778bce765a7","result":"d18c181980c59bfd","preview":"./step 26"}');
INSERT INTO "events" VALUES(80,'going',0,'{"type":"tool","step":28,"at":1798702615.634,"turn":28,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"31a2840ce87d52ab","result":"0ad182f0efe0c43f","preview":"./step 27"}');
INSERT INTO "events" VALUES(81,'going',0,'{"type":"tool","step":29,"at":1798702615.635,"turn":29,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1e47cc074a7ca6f3","result":"281dcfed1338c894","preview":"./step 28"}');
INSERT INTO "events" VALUES(82,'going',0,'{"type":"tool","step":30,"at":1798702615.636,"turn":30,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"47a7b30c918424cc","result":"e5e0ed1f81ad31fb","preview":"./step 29"}');
INSERT INTO "events" VALUES(83,'going',0,'{"type":"tool","step":31,"at":1798702615.636,"turn":31,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5c66508acfe49048","result":"b547fceb5f4f7cfa","preview":"./step 30"}');
INSERT INTO "events" VALUES(84,'going',0,'{"type":"tool","step":32,"at":1798702615.637,"turn":32,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"49a00c351c3cd95e","result":"c2c7e2672a461be5","preview":"./step 31"}');
INSERT INTO "events" VALUES(85,'going',0,'{"type":"tool","step":33,"at":1798702615.638,"turn":33,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"c5132b31eb938806","result":"073690d4bfce64a4","preview":"./step 32"}');
INSERT INTO "events" VALUES(86,'going',0,'{"type":"tool","step":34,"at":1798702615.638,"turn":34,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"77dcf8e241087526","result":"3f408996620cfdf7","preview":"./step 33"}');
INSERT INTO "events" VALUES(87,'going',0,'{"type":"tool","step":35,"at":1798702615.639,"turn":35,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f6763f44e3025bd1","result":"a662a6bf03dc3395","preview":"./step 34"}');
INSERT INTO "events" VALUES(88,'going',0,'{"type":"tool","step":36,"at":1798702615.64,"turn":36,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"976e2a882a551e16","result":"1b2750f6157e68d0","preview":"./step 35"}');
INSERT INTO "events" VALUES(89,'going',0,'{"type":"tool","step":37,"at":1798702615.64,"turn":37,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d6fa877637f47d31","result":"1f0d625850301686","preview":"./step 36"}');
INSERT INTO "events" VALUES(90,'going',0,'{"type":"tool","step":38,"at":1798702615.641,"turn":38,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"21f346dab4b75b1b","result":"0e96a38fe159374e","preview":"./step 37"}');
INSERT INTO "events" VALUES(91,'going',0,'{"type":"tool","step":39,"at":1798702615.642,"turn":39,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bf9c503fd3e56586","result":"b750dc82883b7e9c","preview":"./step 38"}');
INSERT INTO "events" VALUES(92,'going',0,'{"type":"tool","step":40,"at":1798702615.642,"turn":40,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"93c440b1afd9085d","result":"c8a15cf4f6916403","preview":"./step 39"}');
INSERT INTO "events" VALUES(93,'going',0,'{"type":"tool","step":41,"at":1798702615.643,"turn":41,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"458282f369bb49d7","result":"209d9860bd77c277","preview":"./step 40"}');
INSERT INTO "events" VALUES(94,'going',0,'{"type":"tool","step":42,"at":1798702615.644,"turn":42,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1e3ae1248960116c","result":"e3d950138c967872","preview":"./step 41"}');
INSERT INTO "events" VALUES(95,'going',0,'{"type":"tool","step":43,"at":1798702615.644,"turn":43,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7d92f50c40a5ebbf","result":"34f836c8741078f8","preview":"./step 42"}');
INSERT INTO "events" VALUES(96,'going',0,'{"type":"tool","step":44,"at":1798702615.645,"turn":44,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d181370b088c9619","result":"c586b84db2549a04","preview":"./step 43"}');
INSERT INTO "events" VALUES(97,'going',0,'{"type":"tool","step":45,"at":1798702615.646,"turn":45,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b9e4127416fae7f6","result":"2cb6b78fc51b4d06","preview":"./step 44"}');
INSERT INTO "events" VALUES(98,'going',0,'{"type":"tool","step":46,"at":1798702615.646,"turn":46,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d3b8be1d852c34fe","result":"e6eba886b6592cb2","preview":"./step 45"}');
INSERT INTO "events" VALUES(99,'going',0,'{"type":"tool","step":47,"at":1798702615.647,"turn":47,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e435de0379868dfa","result":"d0968aebdae15948","preview":"./step 46"}');
INSERT INTO "events" VALUES(100,'going',0,'{"type":"tool","step":48,"at":1798702615.648,"turn":48,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"49fd5775acf41d8e","result":"9c677545f5f69383","preview":"./step 47"}');
INSERT INTO "events" VALUES(101,'going',0,'{"type":"tool","step":49,"at":1798702615.648,"turn":49,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f0f68c6065151cff","result":"5bd5685e53f09d5e","preview":"./step 48"}');
INSERT INTO "events" VALUES(102,'going',0,'{"type":"tool","step":50,"at":1798702615.649,"turn":50,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6d5e8b8ab7ac71f1","result":"c39c07c8140ca6e0","preview":"./step 49"}');
INSERT INTO "events" VALUES(103,'going',0,'{"type":"tool","step":51,"at":1798702615.649,"turn":51,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6d3f4a0bf4fdb9cc","result":"78f80b2d91c5d3e6","preview":"./step 50"}');
INSERT INTO "events" VALUES(104,'going',0,'{"type":"tool","step":52,"at":1798702615.65,"turn":52,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"82431c4506e02174","result":"3688313341ba4f1e","preview":"./step 51"}');
INSERT INTO "events" VALUES(105,'going',0,'{"type":"tool","step":53,"at":1798702615.651,"turn":53,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"83b2bba7c960e1a1","result":"548de309ae0b3fb7","preview":"./step 52"}');
INSERT INTO "events" VALUES(106,'going',0,'{"type":"tool","step":54,"at":1798702615.651,"turn":54,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6db71e775ab8823a","result":"b2997aa3f86ce8af","preview":"./step 53"}');
INSERT INTO "events" VALUES(107,'going',0,'{"type":"tool","step":55,"at":1798702615.652,"turn":55,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ddf3d3d0909269d6","result":"9813a8ca40164ff5","preview":"./step 54"}');
INSERT INTO "events" VALUES(108,'going',0,'{"type":"tool","step":56,"at":1798702615.653,"turn":56,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d8b7f3b9aa3f93fb","result":"f540603aaff5f95f","preview":"./step 55"}');
INSERT INTO "events" VALUES(109,'going',0,'{"type":"tool","step":57,"at":1798702615.653,"turn":57,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"237a3e4c634cfd70","result":"c1ff7f21d5121474","preview":"./step 56"}');
INSERT INTO "events" VALUES(110,'going',0,'{"type":"tool","step":58,"at":1798702615.654,"turn":58,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"09ce74c39431eb57","result":"433e74a67edaaac5","preview":"./step 57"}');
INSERT INTO "events" VALUES(111,'going',0,'{"type":"tool","step":59,"at":1798702615.655,"turn":59,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0e6e8a7ae5999427","result":"d91f0861aef11b4f","preview":"./step 58"}');
INSERT INTO "events" VALUES(112,'going',0,'{"type":"tool","step":60,"at":1798702615.655,"turn":60,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"74b0eaa211873569","result":"2de8dc892dcc8c16","preview":"./step 59"}');
INSERT INTO "events" VALUES(113,'going',0,'{"type":"tool","step":61,"at":1798702615.656,"turn":61,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"97e7389dfa53ba54","result":"0438f916714b1e76","preview":"./step 60"}');
INSERT INTO "events" VALUES(114,'going',0,'{"type":"tool","step":62,"at":1798702615.656,"turn":62,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f6cc18bd7d209b15","result":"21d77dbd23900ae5","preview":"./step 61"}');
INSERT INTO "events" VALUES(115,'going',0,'{"type":"tool","step":63,"at":1798702615.657,"turn":63,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3056361ceea67383","result":"d644844353de0cfd","preview":"./step 62"}');
INSERT INTO "events" VALUES(116,'going',0,'{"type":"tool","step":64,"at":1798702615.658,"turn":64,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"353256fdb47c7e7e","result":"30490cdb41718272","preview":"./step 63"}');
INSERT INTO "events" VALUES(117,'going',0,'{"type":"tool","step":65,"at":1798702615.658,"turn":65,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"73be0d03231a86d8","result":"0c01d08051581cf8","preview":"./step 64"}');
INSERT INTO "events" VALUES(118,'going',0,'{"type":"tool","step":66,"at":1798702615.659,"turn":66,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5a0dc06258e67cad","result":"475d47bc635e9796","preview":"./step 65"}');
INSERT INTO "events" VALUES(119,'going',0,'{"type":"tool","step":67,"at":1798702615.66,"turn":67,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"450b5fedb3f88a80","result":"98ef1456bc8ef266","preview":"./step 66"}');
INSERT INTO "events" VALUES(120,'going',0,'{"type":"tool","step":68,"at":1798702615.66,"turn":68,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"26ef4bf2923285f5","result":"19587232d8eb8b7d","preview":"./step 67"}');
INSERT INTO "events" VALUES(121,'going',0,'{"type":"tool","step":69,"at":1798702615.661,"turn":69,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1ccf454a2b456fe7","result":"f6ae61314a579452","preview":"./step 68"}');
INSERT INTO "events" VALUES(122,'going',0,'{"type":"tool","step":70,"at":1798702615.662,"turn":70,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"812fa6d5481f6922","result":"fa961222f66963a3","preview":"./step 69"}');
INSERT INTO "events" VALUES(123,'going',0,'{"type":"tool","step":71,"at":1798702615.662,"turn":71,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"28f3e890200ac152","result":"893c4b5329a484c7","preview":"./step 70"}');
INSERT INTO "events" VALUES(124,'going',0,'{"type":"tool","step":72,"at":1798702615.663,"turn":72,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"51ad83ae0b23c3a5","result":"1b3ca8aea2a5c4da","preview":"./step 71"}');
INSERT INTO "events" VALUES(125,'going',0,'{"type":"tool","step":73,"at":1798702615.664,"turn":73,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"40731f86048b43ba","result":"b29939173327b956","preview":"./step 72"}');
INSERT INTO "events" VALUES(126,'going',0,'{"type":"tool","step":74,"at":1798702615.664,"turn":74,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d937ae338765b9d9","result":"ce6e7265dcc7b1a8","preview":"./step 73"}');
INSERT INTO "events" VALUES(127,'going',0,'{"type":"tool","step":75,"at":1798702615.665,"turn":75,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"59f6a1e8ae16710f","result":"c4f56c60bf8fd11c","preview":"./step 74"}');
INSERT INTO "events" VALUES(128,'going',0,'{"type":"tool","step":76,"at":1798702615.666,"turn":76,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e029da11d79245ae","result":"5bdf6c4619926293","preview":"./step 75"}');
INSERT INTO "events" VALUES(129,'going',0,'{"type":"tool","step":77,"at":1798702615.666,"turn":77,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7853d76b581f2e2a","result":"3150b832117df85d","preview":"./step 76"}');
INSERT INTO "events" VALUES(130,'going',0,'{"type":"tool","step":78,"at":1798702615.667,"turn":78,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5031d9392ed67dfc","result":"c887f6d2bce2e6d1","preview":"./step 77"}');
INSERT INTO "events" VALUES(131,'going',0,'{"type":"tool","step":79,"at":1798702615.668,"turn":79,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"65b94731513426b7","result":"e05ea26fc12821b9","preview":"./step 78"}');
INSERT INTO "events" VALUES(132,'going',0,'{"type":"tool","step":80,"at":1798702615.668,"turn":80,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4deb4b9aeba301dc","result":"d9af07c1e8a4346a","preview":"./step 79"}');
INSERT INTO "events" VALUES(133,'going',0,'{"type":"tool","step":81,"at":1798702615.669,"turn":81,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3af20c9bde918fa0","result":"928baab5e0c24d4f","preview":"./step 80"}');
INSERT INTO "events" VALUES(134,'going',0,'{"type":"tool","step":82,"at":1798702615.67,"turn":82,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6d0d428392265beb","result":"eb4eac3a081ebf76","preview":"./step 81"}');
INSERT INTO "events" VALUES(135,'going',0,'{"type":"tool","step":83,"at":1798702615.67,"turn":83,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0ee24172595173c7","result":"3629712cc4b1231e","preview":"./step 82"}');
INSERT INTO "events" VALUES(136,'going',0,'{"type":"tool","step":84,"at":1798702615.671,"turn":84,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4f90cfc016a30d84","result":"05f5b85d6ced38e0","preview":"./step 83"}');
INSERT INTO "events" VALUES(137,'going',0,'{"type":"tool","step":85,"at":1798702615.672,"turn":85,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7472364c23c40237","result":"24340f4e99e7b033","preview":"./step 84"}');
INSERT INTO "events" VALUES(138,'going',0,'{"type":"tool","step":86,"at":1798702615.672,"turn":86,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6568cd1e94c683ed","result":"93d1c2e0e20edc90","preview":"./step 85"}');
INSERT INTO "events" VALUES(139,'going',0,'{"type":"tool","step":87,"at":1798702615.673,"turn":87,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"dc9cedf50cf849ae","result":"9bdf261a61fc57f1","preview":"./step 86"}');
INSERT INTO "events" VALUES(140,'going',0,'{"type":"tool","step":88,"at":1798702615.674,"turn":88,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"c784bb1c316ec824","result":"177a3085542d87c2","preview":"./step 87"}');
INSERT INTO "events" VALUES(141,'going',0,'{"type":"tool","step":89,"at":1798702615.674,"turn":89,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1502d7198f84cdc0","result":"f537429be991e857","preview":"./step 88"}');
INSERT INTO "events" VALUES(142,'going',0,'{"type":"tool","step":90,"at":1798702615.675,"turn":90,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6d7c341b0e7f7f2b","result":"0c4b8b12d2a87395","preview":"./step 89"}');
INSERT INTO "events" VALUES(143,'going',0,'{"type":"tool","step":91,"at":1798702615.676,"turn":91,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"a3b7a22d7fa68eb4","result":"6de10c21bfb22c24","preview":"./step 90"}');
INSERT INTO "events" VALUES(144,'going',0,'{"type":"tool","step":92,"at":1798702615.677,"turn":92,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"aad5dc06fe03f656","result":"56470b64621adbca","preview":"./step 91"}');
INSERT INTO "events" VALUES(145,'going',0,'{"type":"tool","step":93,"at":1798702615.677,"turn":93,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"623aa44645de7949","result":"a2e122414d2414c7","preview":"./step 92"}');
INSERT INTO "events" VALUES(146,'going',0,'{"type":"tool","step":94,"at":1798702615.678,"turn":94,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"2d0956b9c83b84b4","result":"e9ac8560db9e873f","preview":"./step 93"}');
INSERT INTO "events" VALUES(147,'going',0,'{"type":"tool","step":95,"at":1798702615.679,"turn":95,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"24a2eaeb250e2822","result":"c5eb6dd43196e369","preview":"./step 94"}');
INSERT INTO "events" VALUES(148,'going',0,'{"type":"tool","step":96,"at":1798702615.679,"turn":96,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"51eb5d38e910035d","result":"0a8ced41a2685dcd","preview":"./step 95"}');
INSERT INTO "events" VALUES(149,'going',0,'{"type":"tool","step":97,"at":1798702615.68,"turn":97,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"687fb670a335342b","result":"1b483d73c4b92c54","preview":"./step 96"}');
INSERT INTO "events" VALUES(150,'going',0,'{"type":"tool","step":98,"at":1798702615.681,"turn":98,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"693f44849136424a","result":"60452b499ae8b971","preview":"./step 97"}');
INSERT INTO "events" VALUES(151,'going',0,'{"type":"tool","step":99,"at":1798702615.682,"turn":99,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"50a298f5a15f4884","result":"e9d6c05ad8cdcea9","preview":"./step 98"}');
INSERT INTO "events" VALUES(152,'going',0,'{"type":"tool","step":100,"at":1798702615.682,"turn":100,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"79bd7c2b61cbae86","result":"e76f82685b698e4f","preview":"./step 99"}');
INSERT INTO "events" VALUES(153,'going',0,'{"type":"tool","step":101,"at":1798702615.683,"turn":101,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"25b53bdae074692f","result":"088e2ad567338f51","preview":"./step 100"}');
INSERT INTO "events" VALUES(154,'going',0,'{"type":"tool","step":102,"at":1798702615.684,"turn":102,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8b49e3a6559a8c49","result":"dce62a32eb0d5019","preview":"./step 101"}');
INSERT INTO "events" VALUES(155,'going',0,'{"type":"tool","step":103,"at":1798702615.685,"turn":103,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"34037a2cb4d6e2ab","result":"0ae4ed37cbc75e1a","preview":"./step 102"}');
INSERT INTO "events" VALUES(156,'going',0,'{"type":"tool","step":104,"at":1798702615.685,"turn":104,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b104e6ba68b57318","result":"7946aa96a7b6b31c","preview":"./step 103"}');
INSERT INTO "events" VALUES(157,'going',0,'{"type":"tool","step":105,"at":1798702615.686,"turn":105,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e7434397182b7b3c","result":"bd5774e86cb855ec","preview":"./step 104"}');
INSERT INTO "events" VALUES(158,'going',0,'{"type":"tool","step":106,"at":1798702615.687,"turn":106,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f2af2f50664ee983","result":"8844e13dbf175e1d","preview":"./step 105"}');
INSERT INTO "events" VALUES(159,'going',0,'{"type":"tool","step":107,"at":1798702615.688,"turn":107,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5d90f060d7684308","result":"61d90c878c703355","preview":"./step 106"}');
INSERT INTO "events" VALUES(160,'going',0,'{"type":"tool","step":108,"at":1798702615.688,"turn":108,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"19a0569d3e4700cd","result":"e0090f9c3d3a7520","preview":"./step 107"}');
INSERT INTO "events" VALUES(161,'going',0,'{"type":"tool","step":109,"at":1798702615.689,"turn":109,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7f30fd46434c2b2e","result":"ad609d21037e8da5","preview":"./step 108"}');
INSERT INTO "events" VALUES(162,'going',0,'{"type":"tool","step":110,"at":1798702615.69,"turn":110,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"361ac6080d08634c","result":"ec349e09fa270dee","preview":"./step 109"}');
INSERT INTO "events" VALUES(163,'going',0,'{"type":"tool","step":111,"at":1798702615.69,"turn":111,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f2c5e5655da6d5f0","result":"dda09189948b9c1e","preview":"./step 110"}');
INSERT INTO "events" VALUES(164,'going',0,'{"type":"tool","step":112,"at":1798702615.691,"turn":112,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"a4ea307c152bbbf1","result":"d39a10e0d7285b23","preview":"./step 111"}');
INSERT INTO "events" VALUES(165,'going',0,'{"type":"tool","step":113,"at":1798702615.692,"turn":113,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"91933f7899c0e870","result":"c3ea72b08f4dc009","preview":"./step 112"}');
INSERT INTO "events" VALUES(166,'going',0,'{"type":"tool","step":114,"at":1798702615.693,"turn":114,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"253bea39a7c486ba","result":"686ef34222c14a59","preview":"./step 113"}');
INSERT INTO "events" VALUES(167,'going',0,'{"type":"tool","step":115,"at":1798702615.693,"turn":115,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ea2efd43eac0df6c","result":"33d5e9d6406602f3","preview":"./step 114"}');
INSERT INTO "events" VALUES(168,'going',0,'{"type":"tool","step":116,"at":1798702615.694,"turn":116,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"dff5b26e361bad3c","result":"86e6b3dc7df6e529","preview":"./step 115"}');
INSERT INTO "events" VALUES(169,'going',0,'{"type":"tool","step":117,"at":1798702615.695,"turn":117,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3a5183c99b8ca495","result":"7be7ce6cb46a4b2f","preview":"./step 116"}');
INSERT INTO "events" VALUES(170,'going',0,'{"type":"tool","step":118,"at":1798702615.696,"turn":118,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"36365b0b861254a2","result":"a668715b7e6723e3","preview":"./step 117"}');
INSERT INTO "events" VALUES(171,'going',0,'{"type":"tool","step":119,"at":1798702615.696,"turn":119,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3bd77508f5cfedc4","result":"343d6ba5a3e4d098","preview":"./step 118"}');
INSERT INTO "events" VALUES(172,'going',0,'{"type":"tool","step":120,"at":1798702615.697,"turn":120,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"42ac6263e90327be","result":"c4f6c4faac088c4d","preview":"./step 119"}');
INSERT INTO "events" VALUES(173,'going',0,'{"type":"tool","step":121,"at":1798702615.698,"turn":121,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"27597cef8d5cfdfd","result":"e4dc8191b3c951ce","preview":"./step 120"}');
INSERT INTO "events" VALUES(174,'going',0,'{"type":"tool","step":122,"at":1798702615.699,"turn":122,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"eb3df9ddebd3737e","result":"6080e3ddd8830cea","preview":"./step 121"}');
INSERT INTO "events" VALUES(175,'going',0,'{"type":"tool","step":123,"at":1798702615.699,"turn":123,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4104b4f4f50cfce9","result":"9081e3ef629411ef","preview":"./step 122"}');
INSERT INTO "events" VALUES(176,'going',0,'{"type":"tool","step":124,"at":1798702615.7,"turn":124,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e7e6d474a3294f63","result":"1e4148b77d02f581","preview":"./step 123"}');
INSERT INTO "events" VALUES(177,'going',0,'{"type":"tool","step":125,"at":1798702615.701,"turn":125,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"60890c402addb03e","result":"0d5e881cf5d8c1ae","preview":"./step 124"}');
INSERT INTO "events" VALUES(178,'going',0,'{"type":"tool","step":126,"at":1798702615.701,"turn":126,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"29dda3b2ed29f9e0","result":"5468f9f306551545","preview":"./step 125"}');
INSERT INTO "events" VALUES(179,'going',0,'{"type":"tool","step":127,"at":1798702615.702,"turn":127,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"10ce5f7054416b0a","result":"5d6282284797297f","preview":"./step 126"}');
INSERT INTO "events" VALUES(180,'going',0,'{"type":"tool","step":128,"at":1798702615.703,"turn":128,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"9049b649b6d98573","result":"b96c1bdfe7efe71a","preview":"./step 127"}');
INSERT INTO "events" VALUES(181,'going',0,'{"type":"tool","step":129,"at":1798702615.711,"turn":129,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"172f63d2932239d7","result":"c99052b20e5b6090","preview":"./step 128"}');
INSERT INTO "events" VALUES(182,'going',0,'{"type":"tool","step":130,"at":1798702615.713,"turn":130,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"69c68276cb4d8ab5","result":"34c8a5ae723a4935","preview":"./step 129"}');
INSERT INTO "events" VALUES(183,'going',0,'{"type":"tool","step":131,"at":1798702615.714,"turn":131,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bcb6ab5bcd8d104e","result":"68ca147bdefe9e2e","preview":"./step 130"}');
INSERT INTO "events" VALUES(184,'going',0,'{"type":"tool","step":132,"at":1798702615.715,"turn":132,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"81a0dbeda26e10a7","result":"9e076738c6d1c0d2","preview":"./step 131"}');
INSERT INTO "events" VALUES(185,'going',0,'{"type":"tool","step":133,"at":1798702615.715,"turn":133,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bbfad1bdc69fae30","result":"b3181d8c758972a8","preview":"./step 132"}');
INSERT INTO "events" VALUES(186,'going',0,'{"type":"tool","step":134,"at":1798702615.716,"turn":134,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7e7974b2d7d7a9a2","result":"7b24860e5ec1fb6c","preview":"./step 133"}');
INSERT INTO "events" VALUES(187,'going',0,'{"type":"tool","step":135,"at":1798702615.717,"turn":135,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"de03dc672dc7d137","result":"48b4b0cedd856d6d","preview":"./step 134"}');
INSERT INTO "events" VALUES(188,'going',0,'{"type":"tool","step":136,"at":1798702615.717,"turn":136,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"a7d10710e8a89594","result":"5265b1d80e69dec3","preview":"./step 135"}');
INSERT INTO "events" VALUES(189,'going',0,'{"type":"tool","step":137,"at":1798702615.718,"turn":137,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"139832226017d767","result":"3e31b0562da79c40","preview":"./step 136"}');
INSERT INTO "events" VALUES(190,'going',0,'{"type":"tool","step":138,"at":1798702615.719,"turn":138,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d600541a2d1d694a","result":"148933d699152c9f","preview":"./step 137"}');
INSERT INTO "events" VALUES(191,'going',0,'{"type":"tool","step":139,"at":1798702615.719,"turn":139,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ff4d740f6f189671","result":"ed07d7d30691ef49","preview":"./step 138"}');
INSERT INTO "events" VALUES(192,'going',0,'{"type":"tool","step":140,"at":1798702615.72,"turn":140,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8503629ba704cb88","result":"4802f81b81594058","preview":"./step 139"}');
INSERT INTO "events" VALUES(193,'going',0,'{"type":"tool","step":141,"at":1798702615.721,"turn":141,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3acf236c80ef9d05","result":"a518f608a75f137b","preview":"./step 140"}');
INSERT INTO "events" VALUES(194,'going',0,'{"type":"tool","step":142,"at":1798702615.721,"turn":142,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3689b254a2fb16e0","result":"6910e88976ab5fbb","preview":"./step 141"}');
INSERT INTO "events" VALUES(195,'going',0,'{"type":"tool","step":143,"at":1798702615.722,"turn":143,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4a4540f784ee66db","result":"0ad6c827d80e36d4","preview":"./step 142"}');
INSERT INTO "events" VALUES(196,'going',0,'{"type":"tool","step":144,"at":1798702615.722,"turn":144,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b59d436c1d51c301","result":"6756fffea06bd84c","preview":"./step 143"}');
INSERT INTO "events" VALUES(197,'going',0,'{"type":"tool","step":145,"at":1798702615.723,"turn":145,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"2ea2d72b1a961d95","result":"bbc3c6c5d3c7bd6f","preview":"./step 144"}');
INSERT INTO "events" VALUES(198,'going',0,'{"type":"tool","step":146,"at":1798702615.724,"turn":146,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"201e3ddd45cd2dff","result":"ec3a7dd29cc76d33","preview":"./step 145"}');
INSERT INTO "events" VALUES(199,'going',0,'{"type":"tool","step":147,"at":1798702615.725,"turn":147,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"222a0872e950aef2","result":"74d13d98c77126dd","preview":"./step 146"}');
INSERT INTO "events" VALUES(200,'going',0,'{"type":"tool","step":148,"at":1798702615.725,"turn":148,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3965628680f0ac0f","result":"c9c82251457a0a45","preview":"./step 147"}');
INSERT INTO "events" VALUES(201,'going',0,'{"type":"tool","step":149,"at":1798702615.726,"turn":149,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b568cc1a3186f4b0","result":"eacea6bd7c38e8f1","preview":"./step 148"}');
INSERT INTO "events" VALUES(202,'going',0,'{"type":"tool","step":150,"at":1798702615.727,"turn":150,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"9f10137e883e3141","result":"43afd2bf25fb3a76","preview":"./step 149"}');
INSERT INTO "events" VALUES(203,'going',0,'{"type":"tool","step":151,"at":1798702615.727,"turn":151,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"85e4635997931e67","result":"fba58213359261e8","preview":"./step 150"}');
INSERT INTO "events" VALUES(204,'going',0,'{"type":"tool","step":152,"at":1798702615.728,"turn":152,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b1f8c8117569e7ef","result":"776abb86f0096a9f","preview":"./step 151"}');
INSERT INTO "events" VALUES(205,'going',0,'{"type":"tool","step":153,"at":1798702615.729,"turn":153,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d68b40b5ace60805","result":"c85f0625a18a2ea4","preview":"./step 152"}');
INSERT INTO "events" VALUES(206,'going',0,'{"type":"tool","step":154,"at":1798702615.729,"turn":154,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1293e060846150a8","result":"170973db6d221bc4","preview":"./step 153"}');
INSERT INTO "events" VALUES(207,'going',0,'{"type":"tool","step":155,"at":1798702615.73,"turn":155,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"fa91d23da6926c25","result":"1924525941686b29","preview":"./step 154"}');
INSERT INTO "events" VALUES(208,'going',0,'{"type":"tool","step":156,"at":1798702615.73,"turn":156,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"035ed0fe93f4e933","result":"4e0a26469d1fe541","preview":"./step 155"}');
INSERT INTO "events" VALUES(209,'going',0,'{"type":"tool","step":157,"at":1798702615.731,"turn":157,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"32b0af6f5d73911b","result":"4db0479bf5d3cdff","preview":"./step 156"}');
INSERT INTO "events" VALUES(210,'going',0,'{"type":"tool","step":158,"at":1798702615.732,"turn":158,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"23189cf3495fd89e","result":"3f4c72d084a0cd01","preview":"./step 157"}');
INSERT INTO "events" VALUES(211,'going',0,'{"type":"tool","step":159,"at":1798702615.733,"turn":159,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"cd7513af5316e53d","result":"8a7a3b49df77e81d","preview":"./step 158"}');
INSERT INTO "events" VALUES(212,'going',0,'{"type":"tool","step":160,"at":1798702615.733,"turn":160,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"31e09638341cca50","result":"5c57f80b32ea1768","preview":"./step 159"}');
INSERT INTO "events" VALUES(213,'going',0,'{"type":"tool","step":161,"at":1798702615.734,"turn":161,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5567d83a1898dde0","result":"fa7718b0d040b864","preview":"./step 160"}');
INSERT INTO "events" VALUES(214,'going',0,'{"type":"tool","step":162,"at":1798702615.735,"turn":162,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"99f2f68ae53ba600","result":"7c639230e083a93c","preview":"./step 161"}');
INSERT INTO "events" VALUES(215,'going',0,'{"type":"tool","step":163,"at":1798702615.735,"turn":163,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"22a6e95222efc386","result":"59f650cec8bb86d4","preview":"./step 162"}');
INSERT INTO "events" VALUES(216,'going',0,'{"type":"tool","step":164,"at":1798702615.736,"turn":164,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"143eb2a9e2fa5624","result":"4d746058aa008633","preview":"./step 163"}');
INSERT INTO "events" VALUES(217,'going',0,'{"type":"tool","step":165,"at":1798702615.737,"turn":165,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e0cda81f74bd6c1b","result":"e47f7c7cb68a1cb0","preview":"./step 164"}');
INSERT INTO "events" VALUES(218,'going',0,'{"type":"tool","step":166,"at":1798702615.738,"turn":166,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"5fb3783569614936","result":"9dd8b66a3429e556","preview":"./step 165"}');
INSERT INTO "events" VALUES(219,'going',0,'{"type":"tool","step":167,"at":1798702615.738,"turn":167,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"606b40da2de818af","result":"d4f5e655cebbf5a4","preview":"./step 166"}');
INSERT INTO "events" VALUES(220,'going',0,'{"type":"tool","step":168,"at":1798702615.739,"turn":168,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"490d2d3244414ef9","result":"572424bd21ff8038","preview":"./step 167"}');
INSERT INTO "events" VALUES(221,'going',0,'{"type":"tool","step":169,"at":1798702615.74,"turn":169,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8b705cc5d43f0c91","result":"0abca9173afb8261","preview":"./step 168"}');
INSERT INTO "events" VALUES(222,'going',0,'{"type":"tool","step":170,"at":1798702615.74,"turn":170,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f4287a8003c1ac3c","result":"7cf2453aa42ea187","preview":"./step 169"}');
INSERT INTO "events" VALUES(223,'going',0,'{"type":"tool","step":171,"at":1798702615.741,"turn":171,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ec72ca46894cbefc","result":"de9d3d7f17e7bd19","preview":"./step 170"}');
INSERT INTO "events" VALUES(224,'going',0,'{"type":"tool","step":172,"at":1798702615.742,"turn":172,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"aa4544ac1991ba6b","result":"ce2b49e48afe142d","preview":"./step 171"}');
INSERT INTO "events" VALUES(225,'going',0,'{"type":"tool","step":173,"at":1798702615.743,"turn":173,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"be45932de92f5cb2","result":"f1500c9320dc7974","preview":"./step 172"}');
INSERT INTO "events" VALUES(226,'going',0,'{"type":"tool","step":174,"at":1798702615.743,"turn":174,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"30a0725c43b50f27","result":"0dc63c13647c45ad","preview":"./step 173"}');
INSERT INTO "events" VALUES(227,'going',0,'{"type":"tool","step":175,"at":1798702615.744,"turn":175,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"683ace7b21b89480","result":"f1f99f91076ddeab","preview":"./step 174"}');
INSERT INTO "events" VALUES(228,'going',0,'{"type":"tool","step":176,"at":1798702615.745,"turn":176,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"2915eda0055ec343","result":"03a7afdfc71e571a","preview":"./step 175"}');
INSERT INTO "events" VALUES(229,'going',0,'{"type":"tool","step":177,"at":1798702615.745,"turn":177,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"81d982e6d21b1560","result":"0b84829750bbc3a8","preview":"./step 176"}');
INSERT INTO "events" VALUES(230,'going',0,'{"type":"tool","step":178,"at":1798702615.746,"turn":178,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3beeb3ca7b8ebef8","result":"d28257e3d2de0963","preview":"./step 177"}');
INSERT INTO "events" VALUES(231,'going',0,'{"type":"tool","step":179,"at":1798702615.747,"turn":179,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"107b1a8331f8bf71","result":"bdc5980ad4820357","preview":"./step 178"}');
INSERT INTO "events" VALUES(232,'going',0,'{"type":"tool","step":180,"at":1798702615.748,"turn":180,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6ef81df25f464f6c","result":"75b35be6d986a578","preview":"./step 179"}');
INSERT INTO "events" VALUES(233,'going',0,'{"type":"tool","step":181,"at":1798702615.748,"turn":181,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8dbe9f766d3a7693","result":"a5329fab330f4afe","preview":"./step 180"}');
INSERT INTO "events" VALUES(234,'going',0,'{"type":"tool","step":182,"at":1798702615.749,"turn":182,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6694053d82f0be50","result":"d143f8e7d48fa9a7","preview":"./step 181"}');
INSERT INTO "events" VALUES(235,'going',0,'{"type":"tool","step":183,"at":1798702615.75,"turn":183,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bf102ebe9d092428","result":"42c66f9fc457bec9","preview":"./step 182"}');
INSERT INTO "events" VALUES(236,'going',0,'{"type":"tool","step":184,"at":1798702615.75,"turn":184,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"501abc2bed2a1055","result":"ca69d80edaae612b","preview":"./step 183"}');
INSERT INTO "events" VALUES(237,'going',0,'{"type":"tool","step":185,"at":1798702615.751,"turn":185,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"9032ce3ebaa76fb6","result":"698fa81db764267b","preview":"./step 184"}');
INSERT INTO "events" VALUES(238,'going',0,'{"type":"tool","step":186,"at":1798702615.752,"turn":186,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"dee788d77d38678a","result":"9637e2aeadfa51b1","preview":"./step 185"}');
INSERT INTO "events" VALUES(239,'going',0,'{"type":"tool","step":187,"at":1798702615.752,"turn":187,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d617ec4ac2083e69","result":"03c7b6864780cb90","preview":"./step 186"}');
INSERT INTO "events" VALUES(240,'going',0,'{"type":"tool","step":188,"at":1798702615.753,"turn":188,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"b9b4ee27926ae1c3","result":"c9cc021a2b9187e3","preview":"./step 187"}');
INSERT INTO "events" VALUES(241,'going',0,'{"type":"tool","step":189,"at":1798702615.754,"turn":189,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"531adb993f1a8a5c","result":"bf3fb501faef4e41","preview":"./step 188"}');
INSERT INTO "events" VALUES(242,'going',0,'{"type":"tool","step":190,"at":1798702615.754,"turn":190,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1cee5b3a7b6085cf","result":"0253f6d5979422ee","preview":"./step 189"}');
INSERT INTO "events" VALUES(243,'going',0,'{"type":"tool","step":191,"at":1798702615.755,"turn":191,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"84d9691bac7775c4","result":"7f4602cb57f7e85a","preview":"./step 190"}');
INSERT INTO "events" VALUES(244,'going',0,'{"type":"tool","step":192,"at":1798702615.756,"turn":192,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"fa0059fa5e9d34c4","result":"38c94f91386569ad","preview":"./step 191"}');
INSERT INTO "events" VALUES(245,'going',0,'{"type":"tool","step":193,"at":1798702615.756,"turn":193,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"c80b6205a6db353d","result":"92806ca74c0f23a2","preview":"./step 192"}');
INSERT INTO "events" VALUES(246,'going',0,'{"type":"tool","step":194,"at":1798702615.757,"turn":194,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bc589d6c045a41a4","result":"0c516b97e73307c4","preview":"./step 193"}');
INSERT INTO "events" VALUES(247,'going',0,'{"type":"tool","step":195,"at":1798702615.758,"turn":195,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"830f3f23d866a621","result":"1f69a2a1429d41fc","preview":"./step 194"}');
INSERT INTO "events" VALUES(248,'going',0,'{"type":"tool","step":196,"at":1798702615.758,"turn":196,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"28184d1681562f36","result":"628bfda4055b5cdf","preview":"./step 195"}');
INSERT INTO "events" VALUES(249,'going',0,'{"type":"tool","step":197,"at":1798702615.759,"turn":197,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"e59644f9fdf6883d","result":"1177b53e4d203036","preview":"./step 196"}');
INSERT INTO "events" VALUES(250,'going',0,'{"type":"tool","step":198,"at":1798702615.759,"turn":198,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0088209cbe35eb88","result":"c7c62aaa8b821d75","preview":"./step 197"}');
INSERT INTO "events" VALUES(251,'going',0,'{"type":"tool","step":199,"at":1798702615.76,"turn":199,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7ca4292d6d8f94fc","result":"f6ef514974b5d81c","preview":"./step 198"}');
INSERT INTO "events" VALUES(252,'going',0,'{"type":"tool","step":200,"at":1798702615.761,"turn":200,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3417063f73e1b8e7","result":"d86c265796b49079","preview":"./step 199"}');
INSERT INTO "events" VALUES(253,'going',0,'{"type":"tool","step":201,"at":1798702615.761,"turn":201,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0d2d45fca9cbda97","result":"462d6556f58a04b2","preview":"./step 200"}');
INSERT INTO "events" VALUES(254,'going',0,'{"type":"tool","step":202,"at":1798702615.762,"turn":202,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6aae31fc18896212","result":"4a56140f52ffa5bb","preview":"./step 201"}');
INSERT INTO "events" VALUES(255,'going',0,'{"type":"tool","step":203,"at":1798702615.763,"turn":203,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"084fecca42f6f5f3","result":"7a5048ec528db934","preview":"./step 202"}');
INSERT INTO "events" VALUES(256,'going',0,'{"type":"tool","step":204,"at":1798702615.763,"turn":204,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7596c90f4b81d3b3","result":"ef65b1a975c137c8","preview":"./step 203"}');
INSERT INTO "events" VALUES(257,'going',0,'{"type":"tool","step":205,"at":1798702615.764,"turn":205,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bfd75bc4179786db","result":"96ee6c22a8c79ef5","preview":"./step 204"}');
INSERT INTO "events" VALUES(258,'going',0,'{"type":"tool","step":206,"at":1798702615.765,"turn":206,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bb459c16a1b604ca","result":"00c28e84136bc9e8","preview":"./step 205"}');
INSERT INTO "events" VALUES(259,'going',0,'{"type":"tool","step":207,"at":1798702615.765,"turn":207,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"493b5cc3cbee11e8","result":"e1b5c67e6f7825f5","preview":"./step 206"}');
INSERT INTO "events" VALUES(260,'going',0,'{"type":"tool","step":208,"at":1798702615.766,"turn":208,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"627cd024049b2521","result":"aa17a5bdf216a818","preview":"./step 207"}');
INSERT INTO "events" VALUES(261,'going',0,'{"type":"tool","step":209,"at":1798702615.766,"turn":209,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"69494ae1c790d704","result":"e050ba70d3f7cf45","preview":"./step 208"}');
INSERT INTO "events" VALUES(262,'going',0,'{"type":"tool","step":210,"at":1798702615.767,"turn":210,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"76d05f873fec676a","result":"32c92c787311c646","preview":"./step 209"}');
INSERT INTO "events" VALUES(263,'going',0,'{"type":"tool","step":211,"at":1798702615.768,"turn":211,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"215b2f7319362031","result":"af4fe35bc67589ed","preview":"./step 210"}');
INSERT INTO "events" VALUES(264,'going',0,'{"type":"tool","step":212,"at":1798702615.768,"turn":212,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bf2b1ad54516c70f","result":"df823ada2a097e8d","preview":"./step 211"}');
INSERT INTO "events" VALUES(265,'going',0,'{"type":"tool","step":213,"at":1798702615.769,"turn":213,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"576f795d0d290a00","result":"df748daf6278e5b7","preview":"./step 212"}');
INSERT INTO "events" VALUES(266,'going',0,'{"type":"tool","step":214,"at":1798702615.77,"turn":214,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"9240e284020ba023","result":"7ff2a262b68ffdc2","preview":"./step 213"}');
INSERT INTO "events" VALUES(267,'going',0,'{"type":"tool","step":215,"at":1798702615.77,"turn":215,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"a5248c4903956617","result":"73e4a6e937b0ded2","preview":"./step 214"}');
INSERT INTO "events" VALUES(268,'going',0,'{"type":"tool","step":216,"at":1798702615.771,"turn":216,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"1635267d0fe37273","result":"e551bb879de40d39","preview":"./step 215"}');
INSERT INTO "events" VALUES(269,'going',0,'{"type":"tool","step":217,"at":1798702615.772,"turn":217,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ec2ccb54301c2023","result":"1eb26e58330096e7","preview":"./step 216"}');
INSERT INTO "events" VALUES(270,'going',0,'{"type":"tool","step":218,"at":1798702615.772,"turn":218,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"476254f504b4115f","result":"a4b602d8e1120f14","preview":"./step 217"}');
INSERT INTO "events" VALUES(271,'going',0,'{"type":"tool","step":219,"at":1798702615.773,"turn":219,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"30848d80ad8022b0","result":"95c7bc22cba2405a","preview":"./step 218"}');
INSERT INTO "events" VALUES(272,'going',0,'{"type":"tool","step":220,"at":1798702615.774,"turn":220,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"03f3f7a76689191a","result":"d0f5e002edad5114","preview":"./step 219"}');
INSERT INTO "events" VALUES(273,'going',0,'{"type":"tool","step":221,"at":1798702615.774,"turn":221,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7ffd5fd316ff53e9","result":"a83122e544aa961a","preview":"./step 220"}');
INSERT INTO "events" VALUES(274,'going',0,'{"type":"tool","step":222,"at":1798702615.775,"turn":222,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"bbbb3d9b1ebb985c","result":"a56283dad1534837","preview":"./step 221"}');
INSERT INTO "events" VALUES(275,'going',0,'{"type":"tool","step":223,"at":1798702615.775,"turn":223,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3761cd8dd784dff2","result":"eb5ff614932d7564","preview":"./step 222"}');
INSERT INTO "events" VALUES(276,'going',0,'{"type":"tool","step":224,"at":1798702615.776,"turn":224,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"65b61c04bbfb5053","result":"9dcacd6d23fb60c4","preview":"./step 223"}');
INSERT INTO "events" VALUES(277,'going',0,'{"type":"tool","step":225,"at":1798702615.777,"turn":225,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"c9c96a1d251c26dc","result":"8e977d55e6705ea9","preview":"./step 224"}');
INSERT INTO "events" VALUES(278,'going',0,'{"type":"tool","step":226,"at":1798702615.777,"turn":226,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"2cdd683d2a3b168b","result":"6c8216567b4adae3","preview":"./step 225"}');
INSERT INTO "events" VALUES(279,'going',0,'{"type":"tool","step":227,"at":1798702615.778,"turn":227,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"7ffa0e08c0700411","result":"a19690ada0edee0d","preview":"./step 226"}');
INSERT INTO "events" VALUES(280,'going',0,'{"type":"tool","step":228,"at":1798702615.779,"turn":228,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8b82119cdcf442bd","result":"ea27a96137272576","preview":"./step 227"}');
INSERT INTO "events" VALUES(281,'going',0,'{"type":"tool","step":229,"at":1798702615.779,"turn":229,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0ffb56bc0a81db88","result":"607d3b6c3d095387","preview":"./step 228"}');
INSERT INTO "events" VALUES(282,'going',0,'{"type":"tool","step":230,"at":1798702615.78,"turn":230,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d29ddbd7951873d0","result":"3dc029461072ade6","preview":"./step 229"}');
INSERT INTO "events" VALUES(283,'going',0,'{"type":"tool","step":231,"at":1798702615.781,"turn":231,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"904e76187eeb777b","result":"3b19d2c9ff11888e","preview":"./step 230"}');
INSERT INTO "events" VALUES(284,'going',0,'{"type":"tool","step":232,"at":1798702615.781,"turn":232,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"50c93f90b2df8ed4","result":"f8d92bfba9917866","preview":"./step 231"}');
INSERT INTO "events" VALUES(285,'going',0,'{"type":"tool","step":233,"at":1798702615.782,"turn":233,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"29287467bb27dd3a","result":"ebba71a7c65ed88e","preview":"./step 232"}');
INSERT INTO "events" VALUES(286,'going',0,'{"type":"tool","step":234,"at":1798702615.782,"turn":234,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3f7b02302d8acef6","result":"53c040d47a9509db","preview":"./step 233"}');
INSERT INTO "events" VALUES(287,'going',0,'{"type":"tool","step":235,"at":1798702615.783,"turn":235,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"53e39dc783d2d50d","result":"83d4e1cc602ecb80","preview":"./step 234"}');
INSERT INTO "events" VALUES(288,'going',0,'{"type":"tool","step":236,"at":1798702615.784,"turn":236,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"a26643a63dbbba0c","result":"891ca2e33de856ef","preview":"./step 235"}');
INSERT INTO "events" VALUES(289,'going',0,'{"type":"tool","step":237,"at":1798702615.784,"turn":237,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"c213271bba98ec88","result":"e389135c428db4ed","preview":"./step 236"}');
INSERT INTO "events" VALUES(290,'going',0,'{"type":"tool","step":238,"at":1798702615.785,"turn":238,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"db018229e35cd7cd","result":"1af597441a248c28","preview":"./step 237"}');
INSERT INTO "events" VALUES(291,'going',0,'{"type":"tool","step":239,"at":1798702615.786,"turn":239,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8c01255438088cd1","result":"6b2f1ac41ee075ab","preview":"./step 238"}');
INSERT INTO "events" VALUES(292,'going',0,'{"type":"tool","step":240,"at":1798702615.786,"turn":240,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"575875d5a594775b","result":"62edd0922a3377a1","preview":"./step 239"}');
INSERT INTO "events" VALUES(293,'going',0,'{"type":"tool","step":241,"at":1798702615.787,"turn":241,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"eef65ad7c9fa9a5b","result":"43dbdbcfd3453f50","preview":"./step 240"}');
INSERT INTO "events" VALUES(294,'going',0,'{"type":"tool","step":242,"at":1798702615.788,"turn":242,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"287bcaf29249a715","result":"3fb51775ede615c8","preview":"./step 241"}');
INSERT INTO "events" VALUES(295,'going',0,'{"type":"tool","step":243,"at":1798702615.788,"turn":243,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3a489754e91d33b4","result":"3e519b55b9205874","preview":"./step 242"}');
INSERT INTO "events" VALUES(296,'going',0,'{"type":"tool","step":244,"at":1798702615.789,"turn":244,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"909bfddb92e5f157","result":"4c77fba4053d9e41","preview":"./step 243"}');
INSERT INTO "events" VALUES(297,'going',0,'{"type":"tool","step":245,"at":1798702615.79,"turn":245,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4256a53abbe9635d","result":"a370be1bb2bf1ce8","preview":"./step 244"}');
INSERT INTO "events" VALUES(298,'going',0,'{"type":"tool","step":246,"at":1798702615.791,"turn":246,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8d9ac007233955aa","result":"1e1277e40596d552","preview":"./step 245"}');
INSERT INTO "events" VALUES(299,'going',0,'{"type":"tool","step":247,"at":1798702615.791,"turn":247,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"4dc7132389de6bcb","result":"1af7cd651517dd65","preview":"./step 246"}');
INSERT INTO "events" VALUES(300,'going',0,'{"type":"tool","step":248,"at":1798702615.792,"turn":248,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"d581d3423963c659","result":"e82da45af0972f56","preview":"./step 247"}');
INSERT INTO "events" VALUES(301,'going',0,'{"type":"tool","step":249,"at":1798702615.793,"turn":249,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8ba69a0f88183fd3","result":"56ab4c87971a37fd","preview":"./step 248"}');
INSERT INTO "events" VALUES(302,'going',0,'{"type":"tool","step":250,"at":1798702615.793,"turn":250,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"de64dc7dc06409e1","result":"021e8abb82adec36","preview":"./step 249"}');
INSERT INTO "events" VALUES(303,'going',0,'{"type":"tool","step":251,"at":1798702615.794,"turn":251,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"78cd501d79868f24","result":"52706be22de1c719","preview":"./step 250"}');
INSERT INTO "events" VALUES(304,'going',0,'{"type":"tool","step":252,"at":1798702615.795,"turn":252,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"6da49428e500a762","result":"deb1388c58100efd","preview":"./step 251"}');
INSERT INTO "events" VALUES(305,'going',0,'{"type":"tool","step":253,"at":1798702615.795,"turn":253,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"3e199b7562186448","result":"4b1a1fe7475d2af6","preview":"./step 252"}');
INSERT INTO "events" VALUES(306,'going',0,'{"type":"tool","step":254,"at":1798702615.796,"turn":254,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"0366f9b95945bb5c","result":"eb82da8075a41e36","preview":"./step 253"}');
INSERT INTO "events" VALUES(307,'going',0,'{"type":"tool","step":255,"at":1798702615.797,"turn":255,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8bb87fb71dd71c2e","result":"0e077849c7cd989e","preview":"./step 254"}');
INSERT INTO "events" VALUES(308,'going',0,'{"type":"tool","step":256,"at":1798702615.797,"turn":256,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"17ce77fcd704f292","result":"3a98acc8865e6c12","preview":"./step 255"}');
INSERT INTO "events" VALUES(309,'going',0,'{"type":"tool","step":257,"at":1798702615.798,"turn":257,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"657f6015ac211d0f","result":"199cf7e245c11eda","preview":"./step 256"}');
INSERT INTO "events" VALUES(310,'going',0,'{"type":"tool","step":258,"at":1798702615.799,"turn":258,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"f68299a00e5ab9a1","result":"d63b616e5160339a","preview":"./step 257"}');
INSERT INTO "events" VALUES(311,'going',0,'{"type":"tool","step":259,"at":1798702615.799,"turn":259,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"8a4125d2165343e6","result":"3a67e719cd68255b","preview":"./step 258"}');
INSERT INTO "events" VALUES(312,'going',0,'{"type":"tool","step":260,"at":1798702615.8,"turn":260,"key":"40d4a4cd","version":1,"tool":"Bash","kind":"run","call":"ab2b81c74748c155","result":"e86fcf1d29dd7373","preview":"./step 259"}');
CREATE TABLE findings (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run_id TEXT NOT NULL,
            rule TEXT NOT NULL,
            action TEXT NOT NULL,
            step INTEGER NOT NULL,
            evidence TEXT NOT NULL,
            params TEXT NOT NULL,
            enforced INTEGER NOT NULL,
            spent INTEGER NOT NULL,
            at REAL NOT NULL
        );
INSERT INTO "findings" VALUES(1,'edits','no_progress','nudge',9,'[3,4,6,7,9,10]','{"count":3,"pattern":"same"}',1,5500,1798702615.547);
INSERT INTO "findings" VALUES(2,'edits','no_progress','pause',12,'[3,4,6,7,9,10,12,13]','{"count":4,"pattern":"same"}',1,8250,1798702615.568);
INSERT INTO "findings" VALUES(3,'errors','error_streak','flag',3,'[16,17,18]','{"count":3}',1,0,1798702615.58);
INSERT INTO "findings" VALUES(4,'errors','same_error','nudge',5,'[16,17,18,19,20]','{"count":5,"pattern":"error"}',1,0,1798702615.583);
INSERT INTO "findings" VALUES(5,'errors','same_error','pause',8,'[16,17,18,19,20,21,22,23]','{"count":8,"pattern":"error"}',1,0,1798702615.587);
INSERT INTO "findings" VALUES(6,'reads','rereading','nudge',10,'[27,28,29,30,31,32,33,34,35]','{"count":9}',1,0,1798702615.596);
INSERT INTO "findings" VALUES(7,'reads','rereading','pause',15,'[27,28,29,30,31,32,33,34,35,36,37,38,39,40]','{"count":14}',1,0,1798702615.601);
INSERT INTO "findings" VALUES(8,'cycle','cyclic_loop','nudge',6,'[43,44,45,46,47,48]','{"count":3,"pattern":"calls","period":2}',1,0,1798702615.61);
INSERT INTO "findings" VALUES(9,'cycle','cyclic_loop','pause',8,'[43,44,45,46,47,48,49,50]','{"count":4,"pattern":"calls","period":2}',1,0,1798702615.612);
CREATE TABLE grants (
            -- A row is replaced at each refusal and grant, so that a destination's cursor finds what has changed.
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            -- Each run that was refused a call has a row, and they share its code.
            code TEXT NOT NULL,
            run_id TEXT NOT NULL,
            -- NULL once the grant has been used.
            call TEXT,
            rule TEXT NOT NULL,
            preview TEXT NOT NULL,
            refused_at REAL NOT NULL,
            granted_until REAL NOT NULL DEFAULT 0,
            UNIQUE (call, run_id)
        );
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO "meta" VALUES('journal_id','3d5bccf16e1fe8e6');
INSERT INTO "meta" VALUES('oldest_reader',1);
CREATE TABLE notes (run_id TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (run_id, name)) WITHOUT ROWID;
CREATE TABLE reservations (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            task_id TEXT NOT NULL,
            amount INTEGER NOT NULL,
            process TEXT NOT NULL,
            caller TEXT NOT NULL,
            expires_at REAL NOT NULL
        );
CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            task_id TEXT NOT NULL,
            title TEXT NOT NULL,
            parent_id TEXT,
            agent TEXT NOT NULL,
            project TEXT NOT NULL,
            mode TEXT NOT NULL,
            settings TEXT NOT NULL,
            state TEXT NOT NULL DEFAULT 'running',
            reason TEXT NOT NULL DEFAULT '',
            halted_by TEXT,
            halted_for TEXT NOT NULL DEFAULT '',
            outcome TEXT,
            started_at REAL NOT NULL,
            last_at REAL NOT NULL,
            steps INTEGER NOT NULL DEFAULT 0,
            tool_calls INTEGER NOT NULL DEFAULT 0,
            model_calls INTEGER NOT NULL DEFAULT 0,
            errors INTEGER NOT NULL DEFAULT 0,
            blocked INTEGER NOT NULL DEFAULT 0,
            input_tokens INTEGER NOT NULL DEFAULT 0,
            output_tokens INTEGER NOT NULL DEFAULT 0,
            cost INTEGER NOT NULL DEFAULT 0,
            unpriced_calls INTEGER NOT NULL DEFAULT 0,
            estimated_calls INTEGER NOT NULL DEFAULT 0,
            worst_action TEXT NOT NULL DEFAULT '',
            last_seq INTEGER NOT NULL DEFAULT 0,
            -- The last event that failed, until something is run that succeeds.
            failure_seq INTEGER NOT NULL DEFAULT 0,
            -- Text that waits to be passed to the agent: nudges, and the reason for a resume.
            message TEXT,
            -- Tool calls in each second of the last minute, and how many in a row the rate limit has refused.
            recent_calls TEXT NOT NULL DEFAULT '[]',
            refused_in_a_row INTEGER NOT NULL DEFAULT 0,
            -- The agent's process, where it is known, and whether the agent is waiting for its user.
            process TEXT NOT NULL DEFAULT '',
            waiting INTEGER NOT NULL DEFAULT 0,
            -- The id of the service that it was started with, which alone may have it.
            destination TEXT NOT NULL DEFAULT ''
        );
INSERT INTO "runs" VALUES('edits','e83b3272089a','edits',NULL,'sdk','/srv/shop','enforce','{"audit.enabled": false, "notify.desktop": false, "keep_days": 0, "mode": "enforce", "rules.same_error.pause_after": 8}','paused','The same test failed after each of 4 edits: tests/test_cart.py::test_t0','edits','no_progress',NULL,1.79870261541492509841e+09,1798702615.568,12,8,4,4,0,3600,200,11000,0,0,'pause',14,13,NULL,'[[1798702615, 8]]',0,'',0,'');
INSERT INTO "runs" VALUES('errors','3758ebf0039e','errors',NULL,'sdk','/srv/shop','enforce','{"audit.enabled": false, "notify.desktop": false, "keep_days": 0, "mode": "enforce", "rules.same_error.pause_after": 8}','paused','The same error came back 8 times: Error: no table orders','errors','same_error',NULL,1.79870261557112193109e+09,1798702615.587,8,8,0,8,0,0,0,0,0,0,'pause',24,23,NULL,'[[1798702615, 8]]',0,'',0,'');
INSERT INTO "runs" VALUES('reads','ead6b78d5f8e','reads',NULL,'sdk','/srv/shop','enforce','{"audit.enabled": false, "notify.desktop": false, "keep_days": 0, "mode": "enforce", "rules.same_error.pause_after": 8}','paused','14 reads showed only what had been read before, and nothing was changed: Read a.py:15-99','reads','rereading',NULL,1.79870261558930730821e+09,1798702615.601,15,15,0,0,0,0,0,0,0,0,'pause',41,0,NULL,'[[1798702615, 15]]',0,'',0,'');
INSERT INTO "runs" VALUES('cycle','90ad70214c4b','cycle',NULL,'sdk','/srv/shop','enforce','{"audit.enabled": false, "notify.desktop": false, "keep_days": 0, "mode": "enforce", "rules.same_error.pause_after": 8}','paused','The same 2 calls went round 4 times with the same results: Bash ./a → Bash ./b','cycle','cyclic_loop',NULL,1.79870261560364794726e+09,1798702615.612,8,8,0,0,0,0,0,0,0,0,'pause',51,0,NULL,'[[1798702615, 8]]',0,'',0,'');
INSERT INTO "runs" VALUES('going','5211eebf65f1','going',NULL,'sdk','/srv/shop','enforce','{"audit.enabled": false, "notify.desktop": false, "keep_days": 0, "mode": "enforce", "rules.same_error.pause_after": 8}','running','',NULL,'',NULL,1.7987026156141672134e+09,1798702615.8,260,260,0,0,0,0,0,0,0,0,'',312,0,NULL,'[[1798702615, 260]]',0,'',0,'');
CREATE TABLE shared_calls (
            id TEXT PRIMARY KEY,
            destination TEXT NOT NULL,
            task_id TEXT NOT NULL,
            process TEXT NOT NULL,
            at REAL NOT NULL,
            -- NULL while the call is open.
            sent INTEGER
        ) WITHOUT ROWID;
CREATE TABLE snapshots (run_id TEXT PRIMARY KEY, seq INTEGER NOT NULL, state TEXT NOT NULL);
INSERT INTO "snapshots" VALUES('going',308,'{"version":6,"own":[308,"40d4a4cd/1",0,{},0],"work":{"changed":false,"progressed":false,"eased":false,"is_news":true,"waited":false,"moved":false,"is_echo":false,"last_at":1798702615.797,"last_step_at":1798702615.797,"last_call":"17ce77fcd704f292","last_note":"","last_action":["tool","run"],"lone_tests":"","turns":256,"turn":256,"failures_in_a_row":0,"changes":0,"last_change":0,"last_change_call":"","last_attempt":0,"rev":"","unrevised_edit":0,"seen":{"172f63d2932239d7c99052b20e5b6090":181,"69c68276cb4d8ab534c8a5ae723a4935":182,"bcb6ab5bcd8d104e68ca147bdefe9e2e":183,"81a0dbeda26e10a79e076738c6d1c0d2":184,"bbfad1bdc69fae30b3181d8c758972a8":185,"7e7974b2d7d7a9a27b24860e5ec1fb6c":186,"de03dc672dc7d13748b4b0cedd856d6d":187,"a7d10710e8a895945265b1d80e69dec3":188,"139832226017d7673e31b0562da79c40":189,"d600541a2d1d694a148933d699152c9f":190,"ff4d740f6f189671ed07d7d30691ef49":191,"8503629ba704cb884802f81b81594058":192,"3acf236c80ef9d05a518f608a75f137b":193,"3689b254a2fb16e06910e88976ab5fbb":194,"4a4540f784ee66db0ad6c827d80e36d4":195,"b59d436c1d51c3016756fffea06bd84c":196,"2ea2d72b1a961d95bbc3c6c5d3c7bd6f":197,"201e3ddd45cd2dffec3a7dd29cc76d33":198,"222a0872e950aef274d13d98c77126dd":199,"3965628680f0ac0fc9c82251457a0a45":200,"b568cc1a3186f4b0eacea6bd7c38e8f1":201,"9f10137e883e314143afd2bf25fb3a76":202,"85e4635997931e67fba58213359261e8":203,"b1f8c8117569e7ef776abb86f0096a9f":204,"d68b40b5ace60805c85f0625a18a2ea4":205,"1293e060846150a8170973db6d221bc4":206,"fa91d23da6926c251924525941686b29":207,"035ed0fe93f4e9334e0a26469d1fe541":208,"32b0af6f5d73911b4db0479bf5d3cdff":209,"23189cf3495fd89e3f4c72d084a0cd01":210,"cd7513af5316e53d8a7a3b49df77e81d":211,"31e09638341cca505c57f80b32ea1768":212,"5567d83a1898dde0fa7718b0d040b864":213,"99f2f68ae53ba6007c639230e083a93c":214,"22a6e95222efc38659f650cec8bb86d4":215,"143eb2a9e2fa56244d746058aa008633":216,"e0cda81f74bd6c1be47f7c7cb68a1cb0":217,"5fb37835696149369dd8b66a3429e556":218,"606b40da2de818afd4f5e655cebbf5a4":219,"490d2d3244414ef9572424bd21ff8038":220,"8b705cc5d43f0c910abca9173afb8261":221,"f4287a8003c1ac3c7cf2453aa42ea187":222,"ec72ca46894cbefcde9d3d7f17e7bd19":223,"aa4544ac1991ba6bce2b49e48afe142d":224,"be45932de92f5cb2f1500c9320dc7974":225,"30a0725c43b50f270dc63c13647c45ad":226,"683ace7b21b89480f1f99f91076ddeab":227,"2915eda0055ec34303a7afdfc71e571a":228,"81d982e6d21b15600b84829750bbc3a8":229,"3beeb3ca7b8ebef8d28257e3d2de0963":230,"107b1a8331f8bf71bdc5980ad4820357":231,"6ef81df25f464f6c75b35be6d986a578":232,"8dbe9f766d3a7693a5329fab330f4afe":233,"6694053d82f0be50d143f8e7d48fa9a7":234,"bf102ebe9d09242842c66f9fc457bec9":235,"501abc2bed2a1055ca69d80edaae612b":236,"9032ce3ebaa76fb6698fa81db764267b":237,"dee788d77d38678a9637e2aeadfa51b1":238,"d617ec4ac2083e6903c7b6864780cb90":239,"b9b4ee27926ae1c3c9cc021a2b9187e3":240,"531adb993f1a8a5cbf3fb501faef4e41":241,"1cee5b3a7b6085cf0253f6d5979422ee":242,"84d9691bac7775c47f4602cb57f7e85a":243,"fa0059fa5e9d34c438c94f91386569ad":244,"c80b6205a6db353d92806ca74c0f23a2":245,"bc589d6c045a41a40c516b97e73307c4":246,"830f3f23d866a6211f69a2a1429d41fc":247,"28184d1681562f36628bfda4055b5cdf":248,"e59644f9fdf6883d1177b53e4d203036":249,"0088209cbe35eb88c7c62aaa8b821d75":250,"7ca4292d6d8f94fcf6ef514974b5d81c":251,"3417063f73e1b8e7d86c265796b49079":252,"0d2d45fca9cbda97462d6556f58a04b2":253,"6aae31fc188962124a56140f52ffa5bb":254,"084fecca42f6f5f37a5048ec528db934":255,"7596c90f4b81d3b3ef65b1a975c137c8":256,"bfd75bc4179786db96ee6c22a8c79ef5":257,"bb459c16a1b604ca00c28e84136bc9e8":258,"493b5cc3cbee11e8e1b5c67e6f7825f5":259,"627cd024049b2521aa17a5bdf216a818":260,"69494ae1c790d704e050ba70d3f7cf45":261,"76d05f873fec676a32c92c787311c646":262,"215b2f7319362031af4fe35bc67589ed":263,"bf2b1ad54516c70fdf823ada2a097e8d":264,"576f795d0d290a00df748daf6278e5b7":265,"9240e284020ba0237ff2a262b68ffdc2":266,"a5248c490395661773e4a6e937b0ded2":267,"1635267d0fe37273e551bb879de40d39":268,"ec2ccb54301c20231eb26e58330096e7":269,"476254f504b4115fa4b602d8e1120f14":270,"30848d80ad8022b095c7bc22cba2405a":271,"03f3f7a76689191ad0f5e002edad5114":272,"7ffd5fd316ff53e9a83122e544aa961a":273,"bbbb3d9b1ebb985ca56283dad1534837":274,"3761cd8dd784dff2eb5ff614932d7564":275,"65b61c04bbfb50539dcacd6d23fb60c4":276,"c9c96a1d251c26dc8e977d55e6705ea9":277,"2cdd683d2a3b168b6c8216567b4adae3":278,"7ffa0e08c0700411a19690ada0edee0d":279,"8b82119cdcf442bdea27a96137272576":280,"0ffb56bc0a81db88607d3b6c3d095387":281,"d29ddbd7951873d03dc029461072ade6":282,"904e76187eeb777b3b19d2c9ff11888e":283,"50c93f90b2df8ed4f8d92bfba9917866":284,"29287467bb27dd3aebba71a7c65ed88e":285,"3f7b02302d8acef653c040d47a9509db":286,"53e39dc783d2d50d83d4e1cc602ecb80":287,"a26643a63dbbba0c891ca2e33de856ef":288,"c213271bba98ec88e389135c428db4ed":289,"db018229e35cd7cd1af597441a248c28":290,"8c01255438088cd16b2f1ac41ee075ab":291,"575875d5a594775b62edd0922a3377a1":292,"eef65ad7c9fa9a5b43dbdbcfd3453f50":293,"287bcaf29249a7153fb51775ede615c8":294,"3a489754e91d33b43e519b55b9205874":295,"909bfddb92e5f1574c77fba4053d9e41":296,"4256a53abbe9635da370be1bb2bf1ce8":297,"8d9ac007233955aa1e1277e40596d552":298,"4dc7132389de6bcb1af7cd651517dd65":299,"d581d3423963c659e82da45af0972f56":300,"8ba69a0f88183fd356ab4c87971a37fd":301,"de64dc7dc06409e1021e8abb82adec36":302,"78cd501d79868f2452706be22de1c719":303,"6da49428e500a762deb1388c58100efd":304,"3e199b75621864484b1a1fe7475d2af6":305,"0366f9b95945bb5ceb82da8075a41e36":306,"8bb87fb71dd71c2e0e077849c7cd989e":307,"17ce77fcd704f2923a98acc8865e6c12":308},"errors":{},"first_stops":{},"lengths":{},"old_failures":{},"first_edits":{},"failed_at":0,"round":"","new_rounds":0,"failed_in":{},"last_counts":{},"records":{}},"rules":{"no_progress":{"plateaus":{},"scope_of":{}},"exact_repeat":{"repeats":{"17ce77fcd704f292":{"result":"3a98acc8865e6c12","failed":false,"count":1,"turn":256,"evidence":[308]}}},"same_error":{"stretches":{},"checks":{}},"cyclic_loop":{"calls":[["4256a53abbe9635da370be1bb2bf1ce8",297],["8d9ac007233955aa1e1277e40596d552",298],["4dc7132389de6bcb1af7cd651517dd65",299],["d581d3423963c659e82da45af0972f56",300],["8ba69a0f88183fd356ab4c87971a37fd",301],["de64dc7dc06409e1021e8abb82adec36",302],["78cd501d79868f2452706be22de1c719",303],["6da49428e500a762deb1388c58100efd",304],["3e199b75621864484b1a1fe7475d2af6",305],["0366f9b95945bb5ceb82da8075a41e36",306],["8bb87fb71dd71c2e0e077849c7cd989e",307],["17ce77fcd704f2923a98acc8865e6c12",308]],"turn":256,"matches":{},"edits":{},"last_edit":{},"rev":"","has_revs":false,"last_return":"","half_trips":0,"returns":0,"returns_evidence":[],"returned_at":0},"rereading":{"spans":{},"results":{},"stale":0,"exact":0,"places":{},"has_reread_file":false,"tokens":0,"credit":0,"turn":256,"evidence":[]},"no_action":{"replies":[],"count":0,"proven":0,"turn":0,"last_type":"tool","tokens":[0,0]},"failing_task":{},"tests_removed":{"failed_at":0,"changes":0},"error_streak":{"count":0,"turn":-1,"evidence":[]},"context_runaway":{"calls":0,"first_seq":0,"first_tokens":0,"failing":false}}}');
CREATE TABLE tasks (
            id TEXT PRIMARY KEY,
            title TEXT NOT NULL,
            key TEXT,
            budget INTEGER,
            max_calls INTEGER,
            settings TEXT NOT NULL,
            created_at REAL NOT NULL,
            added_budget INTEGER NOT NULL DEFAULT 0,
            added_calls INTEGER NOT NULL DEFAULT 0,
            -- The part of those two that was added on the service, and so counts toward a workspace's limits too.
            granted_budget INTEGER NOT NULL DEFAULT 0,
            granted_calls INTEGER NOT NULL DEFAULT 0,
            cost INTEGER NOT NULL DEFAULT 0,
            model_calls INTEGER NOT NULL DEFAULT 0,
            -- What its settled calls teach: the most that an input was underestimated by, and a typical output.
            hidden_input INTEGER,
            usual_output INTEGER,
            -- How its latest runs ended: the failure, how many in a row, and when the last of them did.
            failure TEXT NOT NULL DEFAULT '',
            failure_preview TEXT NOT NULL DEFAULT '',
            failed_runs INTEGER NOT NULL DEFAULT 0,
            failed_at REAL NOT NULL DEFAULT 0
        );
INSERT INTO "tasks" VALUES('e83b3272089a','edits',NULL,NULL,NULL,'{"mode": "enforce", "rules.same_error.pause_after": 8}',1.79870261541460299496e+09,0,0,0,0,11000,4,NULL,NULL,'','',0,0.0);
INSERT INTO "tasks" VALUES('3758ebf0039e','errors',NULL,NULL,NULL,'{"mode": "enforce", "rules.same_error.pause_after": 8}',1.79870261557097482676e+09,0,0,0,0,0,0,NULL,NULL,'','',0,0.0);
INSERT INTO "tasks" VALUES('ead6b78d5f8e','reads',NULL,NULL,NULL,'{"mode": "enforce", "rules.same_error.pause_after": 8}',1.79870261558919978138e+09,0,0,0,0,0,0,NULL,NULL,'','',0,0.0);
INSERT INTO "tasks" VALUES('90ad70214c4b','cycle',NULL,NULL,NULL,'{"mode": "enforce", "rules.same_error.pause_after": 8}',1.79870261560353946689e+09,0,0,0,0,0,0,NULL,NULL,'','',0,0.0);
INSERT INTO "tasks" VALUES('5211eebf65f1','going',NULL,NULL,NULL,'{"mode": "enforce", "rules.same_error.pause_after": 8}',1.79870261561406922339e+09,0,0,0,0,0,0,NULL,NULL,'','',0,0.0);
CREATE INDEX unfinished_runs ON runs (destination) WHERE state IN ('running', 'paused');
CREATE INDEX runs_by_parent ON runs (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX runs_by_task ON runs (task_id);
CREATE INDEX events_by_run ON events (run_id);
CREATE INDEX findings_by_run ON findings (run_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',312);
INSERT INTO "sqlite_sequence" VALUES('findings',9);
COMMIT;
PRAGMA user_version = 1;
