# The image that agents work in. It needs no build context:
#
#   docker build -t firsttry-agent - < deploy/agent.Dockerfile
#
# The base gives the agent its tools, and must have Node.js 20 or later.
ARG BASE=node:24-bookworm
FROM ${BASE}

# Formats and flags change between versions. A blank version leaves that program out.
ARG CLAUDE_CODE=2.1.358
ARG CODEX=0.177.3
ARG GEMINI_CLI=0.72.0
RUN npm install --global --no-audit --no-fund --cache /tmp/npm \
      ${CLAUDE_CODE:+@anthropic-ai/claude-code@$CLAUDE_CODE} \
      ${CODEX:+@openai/codex@$CODEX} \
      ${GEMINI_CLI:+@google/gemini-cli@$GEMINI_CLI} \
 && rm -rf /tmp/npm

LABEL firsttry.program.claude-code=${CLAUDE_CODE} \
      firsttry.program.codex=${CODEX} \
      firsttry.program.gemini-cli=${GEMINI_CLI}
