"""A stand-in model server for the real Claude Code and Codex. It plays a script."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 5000, "output_tokens": 200}


class Model:
    def __init__(self, folder):
        # The agent's working folder, since Claude Code's file tools take absolute paths.
        self.folder = folder
        # Is given the prompt, yields tool calls, and returns the answer.
        self.script = None
        # A status, a message and headers to answer with, in place of the script.
        self.refusal = None
        self.more_of_the_error = {}
        # How many requests are answered before the refusals begin.
        self.allowance = 0
        # Why an answer of the Messages API ends.
        self.stop_reason = "end_turn"
        self.rounds = 0
        # What the tool calls of the last round gave.
        self.outputs = []
        # Every request as it came, and how many of them were answered and so are billed.
        self.requests, self.billed = [], 0
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def next_step(self, prompt, outputs):
        """Each request holds the whole conversation, so the script is played from its start."""
        self.rounds += not outputs
        self.outputs = outputs
        script = self.script(prompt)
        try:
            step = next(script)
            for output in outputs:
                step = script.send(output)
        except StopIteration as end:
            return "say", end.value
        return step


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        """So Codex does not try a WebSocket again."""
        self.answer(426, "text/plain", "", {})

    def do_POST(self):
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        model.requests.append(request)
        if model.refusal and model.billed >= model.allowance:
            status, kind, message, headers = model.refusal
            body = {"type": "error", "error": {"type": kind, "message": message}}
            body["error"] |= model.more_of_the_error
            self.answer(status, "application/json", json.dumps(body), headers)
            return
        events = codex_events if self.path.endswith("/responses") else claude_events
        stream = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events(model, request))
        body = "".join(stream)
        model.billed += 1
        self.answer(200, "text/event-stream", body, {})

    def answer(self, status, kind, body, headers):
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)


def claude_events(model, request):
    """Anthropic's Messages API."""
    said = [message["content"] for message in request["messages"] if message["role"] == "user"]
    blocks = [block for content in said if isinstance(content, list) for block in content]
    outputs = [text_of(block["content"]) for block in blocks if block["type"] == "tool_result"]
    action, *arguments = model.next_step(text_of(said[0]), outputs)
    if action == "say" and arguments[0].startswith("{") and "StructuredOutput" in str(request):
        block = {"type": "tool_use", "id": "toolu_answer", "name": "StructuredOutput", "input": {}}
        delta, action = {"type": "input_json_delta", "partial_json": arguments[0]}, "answer"
    elif action == "say":
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": arguments[0]}
    else:
        tool, keys = {
            "shell": ("Bash", ["command"]),
            "read": ("Read", ["file_path"]),
            "write": ("Write", ["file_path", "content"]),
            "edit": ("Edit", ["file_path", "old_string", "new_string"]),
            "fetch": ("WebFetch", ["url", "prompt"]),
        }[action]
        if keys[0] == "file_path":
            arguments[0] = os.path.join(model.folder, arguments[0])
        block = {"type": "tool_use", "id": f"toolu_{len(outputs)}", "name": tool, "input": {}}
        given = json.dumps(dict(zip(keys, arguments, strict=True)))
        delta = {"type": "input_json_delta", "partial_json": given}
    message = {"id": f"msg_{len(outputs)}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": model.stop_reason if action == "say" else "tool_use"}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": USAGE}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": USAGE},
        {"type": "message_stop"},
    ]


def codex_events(model, request):
    """OpenAI's Responses API."""
    items = request["input"]
    prompt = [text_of(item["content"]) for item in items if item.get("role") == "user"][-1]
    outputs = [text_of(item["output"]) for item in items if "output" in item]
    action, *arguments = model.next_step(prompt, outputs)
    if action == "say":
        content = [{"type": "output_text", "text": arguments[0]}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        line = {"shell": "{}", "read": "cat {}", "write": "echo '{1}' > {0}"}[action]
        given = json.dumps({"cmd": line.format(*arguments), "login": False})
        item = {"type": "function_call", "name": "exec_command", "arguments": given}
        item["call_id"] = f"call_{len(outputs)}"
    usage = USAGE | {"total_tokens": sum(USAGE.values())}
    return [
        {"type": "response.created", "response": {"id": "resp"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp", "usage": usage}},
    ]
