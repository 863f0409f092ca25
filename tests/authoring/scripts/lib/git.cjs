const fs = require("fs");
const path = require("path");

exports.branch = () => {
  const head = path.join(process.env.CLAUDE_PROJECT_DIR || process.cwd(), ".git", "HEAD");
  return fs.existsSync(head) ? fs.readFileSync(head, "utf8").trim().split("/").pop() : null;
};
