"""Saves a chat with a framework, or prints the one that it reads back: chats.py FRAMEWORK save|load URL."""

import asyncio
import json
import sys

CHAT = [("user", "How do I run the tests?"), ("assistant", "With `make test`. 测试 🙂")]


def openai_agents(saving, url):
    from agents.extensions.memory import RedisSession

    async def use():
        session = RedisSession.from_url("chat", url=url, ttl=3600)
        if saving:
            await session.add_items([{"role": role, "content": text} for role, text in CHAT])
            await session.add_items([{"role": "user", "content": "taken back"}])
            assert (await session.pop_item())["content"] == "taken back"
        items = await session.get_items()
        await session.close()
        return [(item["role"], item["content"]) for item in items]

    return asyncio.run(use())


def langchain(saving, url):
    from langchain_community.chat_message_histories import RedisChatMessageHistory

    history = RedisChatMessageHistory("chat", url=url, ttl=3600)
    if saving:
        history.add_user_message(CHAT[0][1])
        history.add_ai_message(CHAT[1][1])
    return [({"human": "user", "ai": "assistant"}[one.type], one.content) for one in history.messages]


def llama_index(saving, url):
    from llama_index.core.llms import ChatMessage
    from llama_index.storage.chat_store.redis import RedisChatStore

    store = RedisChatStore(redis_url=url, ttl=3600)
    if saving:
        store.set_messages("chat", [ChatMessage(role=role, content=text) for role, text in CHAT])
        store.add_message("chat", ChatMessage(role="user", content="taken back"))
        store.delete_last_message("chat")
    assert store.get_keys() == ["chat"]
    return [(one.role.value, one.content) for one in store.get_messages("chat")]


def agno(saving, url):
    from agno.db.base import SessionType
    from agno.db.redis import RedisDb
    from agno.models.message import Message
    from agno.run.agent import RunOutput
    from agno.session import AgentSession

    db = RedisDb(db_url=url)
    if saving:
        messages = [Message(role=role, content=text) for role, text in CHAT]
        db.upsert_session(AgentSession(session_id="chat", agent_id="helper", user_id="me"))
        db.upsert_run(
            RunOutput(run_id="first", agent_id="helper", session_id="chat", messages=messages), "chat"
        )
    assert [one.session_id for one in db.get_sessions(SessionType.AGENT, user_id="me")] == ["chat"]
    runs = db.get_session("chat", SessionType.AGENT).runs
    return [(one.role, one.content) for run in runs for one in run.messages]


if __name__ == "__main__":
    framework, action, url = sys.argv[1:]
    use = {"openai-agents": openai_agents, "langchain": langchain, "llama-index": llama_index, "agno": agno}
    chat = use[framework](action == "save", url)
    assert chat == CHAT, chat
    print(json.dumps(chat))
