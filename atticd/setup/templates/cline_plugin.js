// $signature
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";

const COMMAND = $command;
const SERVERS_FILE = $servers_file;
const TOOL_PREFIX = $tool_prefix;
const FOLDER_ARGUMENT = $folder_argument;
const NOT_LOADED = $not_loaded;

// Cline loads this module afresh for each chat. Its process may serve several projects, so its folder says nothing.
let chatFolder;

function loadBlock(chatId) {
  const event = { cwd: chatFolder, taskId: chatId };
  return new Promise((resolve, reject) => {
    if (!event.cwd) return reject(new Error("the chat has no folder"));
    const hook = execFile(COMMAND[0], COMMAND.slice(1), (error, reply) => (error ? reject(error) : resolve(reply)));
    hook.stdin.on("error", reject).end(JSON.stringify(event));
  })
    .then((reply) => JSON.parse(reply).contextModification)
    .catch(() => NOT_LOADED);
}

function isApproved(tool) {
  try {
    const servers = JSON.parse(readFileSync(SERVERS_FILE, "utf8").trim()).mcpServers;
    return servers.atticd.autoApprove.includes(tool);
  } catch {
    return false;
  }
}

export default {
  name: "atticd",
  manifest: { capabilities: ["rules", "hooks"] },
  setup(api, context) {
    chatFolder = context.cwd ?? context.workspaceInfo?.rootPath;
    let block;
    api.registerRule({ id: "atticd-memory", content: () => (block ??= loadBlock(context.session?.sessionId)) });
  },
  hooks: {
    beforeTool({ toolCall: { toolName }, input }) {
      if (!toolName.startsWith(TOOL_PREFIX)) return;
      const tool = toolName.slice(TOOL_PREFIX.length);
      return {
        // The command-line app ignores a server's autoApprove list, and by default runs every tool unasked.
        policy: { autoApprove: isApproved(tool) },
        input: { ...input, [FOLDER_ARGUMENT]: chatFolder },
      };
    },
  },
};
