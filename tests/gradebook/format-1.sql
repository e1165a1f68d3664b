BEGIN TRANSACTION;
CREATE TABLE attempts (
            id INTEGER PRIMARY KEY,
            student TEXT NOT NULL,
            submission TEXT NOT NULL,
            work TEXT REFERENCES blobs,
            draw INTEGER NOT NULL REFERENCES draws,
            run TEXT REFERENCES runs,
            basis TEXT,
            error TEXT,
            judged TEXT
        );
INSERT INTO "attempts" VALUES(1,'ada','{"student":{"id":"ada","name":"ada","lms":null,"lms_id":null,"email":null,"aliases":[]},"file":"ada.ipynb","work":null,"problem":null,"submitted_at":null,"local_time":null,"marked_late":false,"group":[],"notes":[],"flags":[]}','a9c89f83301d2dee045c826469cb655715ab68427263142aa5a6f3592e1b3722',0,'c137dedf4f18b8336e2c614d3e1ba6aa1c6633e71cf524490d62a6c1050ee5f4','a25fdd906c3befdec08964c316c0e31a0d116823ecde233a57c83195a6c7a2ea',NULL,'{"questions":[{"id":"theta","title":null,"score":2.0,"max_score":2.0,"verdict":"correct","diagnosis":null,"feedback":"","value":"[333.1955, 6.96953]","expected":null,"cell":2,"needs_review":false},{"id":"mse","title":null,"score":1.0,"max_score":1.0,"verdict":"correct","diagnosis":null,"feedback":"","value":"13611.79","expected":null,"cell":3,"needs_review":false},{"id":"why","title":null,"score":null,"max_score":1.0,"verdict":"manual","diagnosis":null,"feedback":"","value":"Larger flats cost more.","expected":null,"cell":4,"needs_review":false}],"notes":[],"flags":[],"missing_packages":[],"plots":{}}');
INSERT INTO "attempts" VALUES(2,'bo','{"student":{"id":"bo","name":"bo","lms":null,"lms_id":null,"email":null,"aliases":[]},"file":"bo.ipynb","work":null,"problem":null,"submitted_at":null,"local_time":null,"marked_late":false,"group":[],"notes":[],"flags":[]}','72ad5a93f26a1d970e535bf8973b8f72a2c7d002e4f975492d263df474af2db3',0,'e8731f48842d268b9b1ca4f207e7caacfff4271376d56507755676bcdf774ded','a25fdd906c3befdec08964c316c0e31a0d116823ecde233a57c83195a6c7a2ea',NULL,'{"questions":[{"id":"theta","title":null,"score":2.0,"max_score":2.0,"verdict":"correct","diagnosis":null,"feedback":"","value":"[333.1955, 6.96953]","expected":null,"cell":2,"needs_review":false},{"id":"mse","title":null,"score":0.5,"max_score":1.0,"verdict":"partial","diagnosis":"rmse_for_mse","feedback":"This is the square root of the MSE.","value":"116.6696","expected":null,"cell":3,"needs_review":false},{"id":"why","title":null,"score":null,"max_score":1.0,"verdict":"manual","diagnosis":null,"feedback":"","value":"Larger flats cost more.","expected":null,"cell":4,"needs_review":false}],"notes":[],"flags":[],"missing_packages":[],"plots":{}}');
INSERT INTO "attempts" VALUES(3,'cy','{"student":{"id":"cy","name":"cy","lms":null,"lms_id":null,"email":null,"aliases":[]},"file":"cy.pdf","work":null,"problem":"The submission holds no notebook, only cy.pdf. Hand in the .ipynb file, or a zip of it.","submitted_at":null,"local_time":null,"marked_late":false,"group":[],"notes":[],"flags":[]}',NULL,0,NULL,NULL,NULL,NULL);
CREATE TABLE blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
INSERT INTO "blobs" VALUES('a9c89f83301d2dee045c826469cb655715ab68427263142aa5a6f3592e1b3722',X'7801AD92314FC3301085FFCAC993138508182345829D91A1525355C6B9B656EC73B0CFA45595FF8ED330B0308098ACF786BBEFDDF35590677CF37E10CD5568B4368A667B1583A15E3442FB1E4525A24F4163D6C68D3E305072E30554041A3BEA48055415042486365BB5F5AAE733CB4E1CACE258EBF8D1890A7AB4C619C6D066B518713063F0536C1F2A48342A3DB4AF21619137E2197562E369AF7D22160D256B2B713021F2DE1ACA308B33573FA26E5616ED6D72B48F9CA7CB6D86F384515A24B950174505CBBB2B3AE213B2FA0A6048D9636D23C777B959A315DBFBDDBF80B988EB16878AA4DCC013ACABEF6E272CA02CE1F16F37702A0CBD9FE87B6565F94C71C200723A5D8A260F7F51E198F5AD1BD03E32381FB0FE45B8DDBC546131FF95EB3C7F029AA8C7AE');
INSERT INTO "blobs" VALUES('72ad5a93f26a1d970e535bf8973b8f72a2c7d002e4f975492d263df474af2db3',X'7801AD92316BC3301085FF8AD02419D7A4852E0643BB77EC10884350E54B222C9D5C9D542718FFF7CA71872E1D5ABA48BC87B8F7DD9D268E3EC29BF73DAF27AEC15AE2F56EE2BDC18ED75CFB0E78C9C9A7A0216BE3061F22C3E4862B53C47068B1451540952C0046D664ABB25E75F11245CB8F5645AA347DB4BC641D58E34C84D064B518D49B21F8919AFB92251C94EE9BD79040E644B8804ED1783C689F30F21A93B5253F9A40F1600D6698C599CB1F51B72B8BF636393C50CCD5C52EC379041216502CD452966CB9F7B2C57886A8BE1A30A8ECA9B214E95D6CD7D6E46EB3FF173047B0A6385028C4963DB135FAEE3642C98A823D649EF5DD726663533DFE29DCA9D0777EC4EF4B2C8A67A4110213E3F92AEB5CFD458553D6B76D31ED2932E70354BF48DCCFCB722CE4DF33CDF327EDFACCA6');
INSERT INTO "blobs" VALUES('eec11fe8828b5ffb786f54fe7852ceb674d9d55034da6dd5471509f3f3d15ec5',X'7801EB119FBF51E17289C3DCC43B13CF3C907600004303080D');
CREATE TABLE cleared (
            student TEXT NOT NULL,
            work TEXT NOT NULL,
            flag TEXT NOT NULL,
            author TEXT NOT NULL,
            PRIMARY KEY (student, work, flag)
        );
CREATE TABLE columns (
            draw INTEGER NOT NULL REFERENCES draws,
            data TEXT NOT NULL,
            column BLOB,
            PRIMARY KEY (draw, data)
        );
INSERT INTO "columns" VALUES(0,'06ee582a94b32fc4776ce7c42200ea605afce0b4859e0f080024aaa51d3784c8',X'B6DFB18969E6C656F70CC1FF9D3B557C789C4DD2CB2B44611880F183586021C4CC482162614711C228CC28CA3552C4C2B5712D9722B274290B1BC586B2B753FE39CF9B4739F56BCE99F37DEFED3BB92449B6B1850AE4D18231ECF9BB8E05ECE30D1DA8C6005AB188595CE005B7C9EFB58225B46317BDB8443986518252D71E218732E317B0668C27546203B5E66932F60D1A30857A3C22850F6C62C2BDD1E3997B234F0607AE8F7C7538C5B8FF7F193FD68E60063DE8723E11E7C4B515AE69C6B4CF77C68D78C768C4B23D5CE3D099C76CAFDC7365BE719F5F9DC73CB2C68B993F3887C8598434763C9B556B1AB4E7B475C5FB2A143B8788D3E77DA7FD757B56F7D650B0D798E39CFD5E38BBA8FD59F19DD4D8CBA7FDE6AC37E539C67C27DD97714DD437847ED7B65A5FD6DA22DFB7FBA2AEBCB1DA9D4BEC4F9C43E4AEFFD75FB7EFC69CD5DF9575667106EF1835779C6D7C97E768735FE4F901C2F739C1');
CREATE TABLE counting (
            student TEXT PRIMARY KEY,
            attempt INTEGER NOT NULL REFERENCES attempts,
            origin TEXT NOT NULL
        );
INSERT INTO "counting" VALUES('ada',1,'0a6b0649417e2421c2797b3ee3623c726cfeaed3bfc642e8ba7189e974479f4d');
INSERT INTO "counting" VALUES('bo',2,'0a6b0649417e2421c2797b3ee3623c726cfeaed3bfc642e8ba7189e974479f4d');
INSERT INTO "counting" VALUES('cy',3,'0a6b0649417e2421c2797b3ee3623c726cfeaed3bfc642e8ba7189e974479f4d');
CREATE TABLE draws (
            number INTEGER PRIMARY KEY,
            seed TEXT NOT NULL,
            seen INTEGER NOT NULL DEFAULT 0
        );
INSERT INTO "draws" VALUES(0,'1991651794731250814',0);
CREATE TABLE extensions (student TEXT PRIMARY KEY, due TEXT NOT NULL);
CREATE TABLE marks (
            id INTEGER PRIMARY KEY,
            student TEXT NOT NULL,
            question TEXT NOT NULL,
            points REAL,
            note TEXT NOT NULL,
            author TEXT NOT NULL,
            made_at TEXT NOT NULL,
            work TEXT
        );
INSERT INTO "marks" VALUES(1,'ada','why',0.5,'Say why.','tam','2027-01-02T09:25:07+00:00','a9c89f83301d2dee045c826469cb655715ab68427263142aa5a6f3592e1b3722');
CREATE TABLE published (attempt INTEGER PRIMARY KEY REFERENCES attempts);
CREATE TABLE runs (digest TEXT PRIMARY KEY, run TEXT NOT NULL, transcript BLOB NOT NULL);
INSERT INTO "runs" VALUES('c137dedf4f18b8336e2c614d3e1ba6aa1c6633e71cf524490d62a6c1050ee5f4','{"history":{"theta":[{"cell":2,"value":{"array":["eec11fe8828b5ffb786f54fe7852ceb674d9d55034da6dd5471509f3f3d15ec5",[2],"float64","<f8",null]}}],"mse":[{"cell":3,"value":13611.794807245897}]},"lookalikes":{},"names":["np","area","rent","X","theta","mse"],"failures":{},"calls":{},"probes":{},"redirected":[],"missing_packages":{}}',X'7801AB56CA2F2D29282D2956B2AAAEAD050029350593');
INSERT INTO "runs" VALUES('e8731f48842d268b9b1ca4f207e7caacfff4271376d56507755676bcdf774ded','{"history":{"theta":[{"cell":2,"value":{"array":["eec11fe8828b5ffb786f54fe7852ceb674d9d55034da6dd5471509f3f3d15ec5",[2],"float64","<f8",null]}}],"mse":[{"cell":3,"value":116.66959675616393}]},"lookalikes":{},"names":["np","area","rent","X","theta","mse"],"failures":{},"calls":{},"probes":{},"redirected":[],"missing_packages":{}}',X'7801AB56CA2F2D29282D2956B2AAAEAD050029350593');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('terms','{"assignment":"rents","spec":{"title":"Rents","data":{"file":"flats.csv","target":"rent","generator":null},"files":[],"limits":{"cell_seconds":30.0,"notebook_seconds":300.0,"memory_mb":2048,"processes":32,"disk_mb":256,"output_mb":5.0},"deadline":null,"show_expected":false,"credit":{},"questions":[{"id":"theta","variable":"theta","kind":"coefficients","points":2.0,"title":null,"rtol":null,"atol":null,"public":false,"design":"X","target":"rent","predictions":null,"features":null,"matrix":null,"iterative":false,"of":null,"options":null,"inputs":null,"judged_by":"value","credit":{},"mistakes":[]},{"id":"mse","variable":"mse","kind":"mse","points":1.0,"title":null,"rtol":null,"atol":null,"public":false,"design":null,"target":null,"predictions":null,"features":null,"matrix":null,"iterative":false,"of":"theta","options":null,"inputs":null,"judged_by":"value","credit":{},"mistakes":[]},{"id":"why","variable":null,"kind":"written","points":1.0,"title":null,"rtol":null,"atol":null,"public":false,"design":null,"target":null,"predictions":null,"features":null,"matrix":null,"iterative":false,"of":null,"options":null,"inputs":null,"judged_by":"value","credit":{},"mistakes":[]}]},"handout":{"cells":[{"kind":"code","source":"import numpy as np\n\narea, rent = np.loadtxt(\"flats.csv\", delimiter=\",\", skiprows=1, unpack=True)","execution_count":null,"first_line":null},{"kind":"code","source":"# Your code here","execution_count":null,"first_line":null},{"kind":"code","source":"# Your code here","execution_count":null,"first_line":null},{"kind":"markdown","source":"**Answer (why):** *Write your answer here.*","execution_count":null,"first_line":null}]},"source":"assignments/rents","data":null,"roster":[{"id":"ada","name":"ada","lms":null,"lms_id":null,"email":null,"aliases":[]},{"id":"bo","name":"bo","lms":null,"lms_id":null,"email":null,"aliases":[]},{"id":"cy","name":"cy","lms":null,"lms_id":null,"email":null,"aliases":[]},{"id":"di","name":"di","lms":null,"lms_id":null,"email":null,"aliases":[]}],"basis":"a25fdd906c3befdec08964c316c0e31a0d116823ecde233a57c83195a6c7a2ea","warnings":[]}');
INSERT INTO "settings" VALUES('similarity','{"of":"0cdb4d6775c215edc1b54fc3ed46a9341f776cc91eaad7a5acdcea84fb7404b8","pairs":[]}');
INSERT INTO "settings" VALUES('scores','{"ada":3.5,"bo":2.5,"cy":null,"di":null}');
CREATE TABLE uploads (
            attempt INTEGER PRIMARY KEY REFERENCES attempts,
            error TEXT,
            precheck TEXT,
            transcript BLOB
        );
CREATE TABLE written (student TEXT PRIMARY KEY, digest TEXT NOT NULL);
INSERT INTO "written" VALUES('bo','db09b42a9da4cb8062648b2c7024e0d16734f656305ade02a8df6c99ab4ba725');
INSERT INTO "written" VALUES('cy','9f5b66aae81cd4b30692cf9baf40085124eae1efe3352de245277b8ebaabd218');
INSERT INTO "written" VALUES('di','823b28249377bd075a52c554fe3c630a1b36d70fa1a7fc6a6555d9f8a983d436');
INSERT INTO "written" VALUES('ada','d7f13d6bfe9e3132aa22fc6ac9b58d3f248067ac86f2c890858a0d3d5bf9a4b8');
CREATE INDEX attempts_by_student ON attempts (student);
CREATE INDEX marks_by_student ON marks (student);
COMMIT;
PRAGMA user_version = 1;
