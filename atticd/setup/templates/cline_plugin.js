// $signature
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";

const COMMAND = $command;
const RECALL_COMMANDS = $recall_commands;
const WATCHED_TOOLS = $watched_tools;
const SERVERS_FILE = $servers_file;
const TOOL_PREFIX = $tool_prefix;
const FOLDER_ARGUMENT = $folder_argument;
const NOT_LOADED = $not_loaded;

// Cline loads this module afresh for each chat. Its process may serve several projects, so its folder says nothing.
let chatFolder;
let chatId;

// The hook's reply, which is empty if anything goes wrong.
function runHook(command, event) {
  return new Promise((resolve, reject) => {
    if (!chatFolder) return reject(new Error("the chat has no folder"));
    const hook = execFile(command[0], command.slice(1), (error, reply) => (error ? reject(error) : resolve(reply)));
    hook.stdin.on("error", reject).end(JSON.stringify({ cwd: chatFolder, taskId: chatId, ...event }));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

async function loadBlock() {
  return (await runHook(COMMAND, {})).contextModification ?? NOT_LOADED;
}

async function recall(moment, snapshot, event) {
  const isWatched = !event.tool_name || WATCHED_TOOLS[moment]?.includes(event.tool_name);
  if (!RECALL_COMMANDS[moment] || !isWatched) return;
  const subagent = snapshot?.parentAgentId ? snapshot.agentId : undefined;
  const reply = await runHook(RECALL_COMMANDS[moment], { agent_id: subagent, ...event });
  if (reply.cancel) return { skip: true, reason: reply.errorMessage };
  if (reply.contextModification) return { appendContext: reply.contextModification };
}

function lastPrompt(messages) {
  const parts = messages.findLast((message) => message.role === "user")?.content ?? [];
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("\n").replace(/<\/?user_input[^>]*>/g, "");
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
    chatId = context.session?.sessionId;
    let block;
    api.registerRule({ id: "atticd-memory", content: () => (block ??= loadBlock()) });
  },
  hooks: {
    beforeRun({ snapshot }) {
      if (snapshot.parentAgentId) return; // a subagent has the block in its system prompt too
      return recall("prompt", snapshot, { prompt: lastPrompt(snapshot.messages) });
    },
    afterTool({ snapshot, toolCall: { toolName }, result }) {
      // One call runs several commands, and has a result for each.
      const results = Array.isArray(result.output) ? result.output : [];
      const failed = results.filter((each) => each?.success === false);
      const ran = failed.length ? failed : results;
      if (!ran.length) return;
      return recall(failed.length ? "tool-failed" : "after-tool", snapshot, {
        tool_name: toolName,
        tool_input: { commands: ran.map((each) => each.query) },
        tool_response: ran.map((each) => each.result || each.error),
      });
    },
    beforeTool({ snapshot, toolCall: { toolName }, input }) {
      if (!toolName.startsWith(TOOL_PREFIX)) {
        return recall("before-tool", snapshot, { tool_name: toolName, tool_input: input });
      }
      const tool = toolName.slice(TOOL_PREFIX.length);
      return {
        // The command-line app ignores a server's autoApprove list, and by default runs every tool unasked.
        policy: { autoApprove: isApproved(tool) },
        input: { ...input, [FOLDER_ARGUMENT]: chatFolder },
      };
    },
  },
};
