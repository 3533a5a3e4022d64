require ["vnd.dovecot.pipe", "copy", "environment", "imapsieve", "special-use", "variables"];

if environment :matches "imap.mailbox" "*" {
  set "folder" "${1}";
}

# Deleting spam, or filing it elsewhere as spam, does not make it ham.
if anyof (
  specialuse_exists "${folder}" "\\Trash",
  specialuse_exists "${folder}" "\\Junk",
  string :contains "${folder}" ["Trash", "Deleted", "Expunged", "Junk", "Spam"]
) {
  stop;
}

pipe :copy :try "riskrace-report" ["ham"];
