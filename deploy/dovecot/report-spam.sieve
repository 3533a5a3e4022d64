require ["vnd.dovecot.pipe", "copy"];

pipe :copy :try "riskrace-report" ["spam"];
