name: Zerowright
description: Does a task in a sandbox, runs the checks itself, and hands back the change with its evidence.

inputs:
  prompt:
    description: The task. Give this or prompt-file.
  prompt-file:
    description: A file that holds the task, up to 1 MB.
  provider:
    description: anthropic, openai, gemini, openrouter, ollama, or an installed agent such as claude.
  api-key:
    description: The model's key, from a secret.
  api-key-env:
    description: The key's usual variable, such as OPENAI_API_KEY. It is read when api-key is empty.
  model:
    description: One model for every agent.
  mode:
    description: The workflow graph. fast is `simple`, deep is `critical`, and with smart an agent chooses.
  auto:
    description: How much of the network the agent that edits the code may reach (low, medium or high).
    default: low
  self-correct:
    description: Move to a stronger model after the checks or a reviewer reject the change.
    default: "false"
  add-dir:
    description: More folders that the sandbox may write to, separated by newlines or commas.
  worktree:
    description: Leave the change on a branch, and do not apply it to the workspace's files.
    default: "false"
  output-format:
    description: What output-file holds (text, json or stream-json).
    default: stream-json
  deliver:
    description: none, pr (open a pull request) or ship (also merge it).
    default: none
  post-to:
    description: none, pr-comment (on the event's pull request or issue) or slack.
    default: none
  slack-webhook-url:
    description: An incoming webhook, from a secret.
  github-token:
    description: The token that pushes, opens the pull request and comments.
    default: ${{ github.token }}
  working-directory:
    description: Where the repository is, and where relative paths start.
    default: ${{ github.workspace }}
  zero-version:
    description: A tag, branch or commit to install in place of the action's own ref.
  zero-repo:
    description: The owner/name to install from in place of the action's own repository.
  provider-api-key:
    description: Like api-key, but selects the context mode, in which one agent works on a folder.
  provider-base-url:
    description: The address of a gateway or of your own model server.
  provider-api:
    description: anthropic-messages, openai-completions, openai-responses or google-generative-ai.
  thinking:
    description: How hard the model reasons (off, minimal, low, medium, high, xhigh or max).
  image:
    description: Use a container of this image as the sandbox. It needs sh and python3.
  stream:
    description: Show what the agents say and do in the job's log.
    default: "false"
  context-path:
    description: The folder that the agent reads as /context. Selects the context mode.
  output-path:
    description: The folder that the agent writes to. Selects the context mode.

outputs:
  exit-code:
    description: The command line's exit code, which is also the step's.
    value: ${{ steps.run.outputs.exit-code }}
  output-file:
    description: A file with the run's output, in output-format.
    value: ${{ steps.run.outputs.output-file }}
  summary:
    description: The result on one line.
    value: ${{ steps.run.outputs.summary }}
  result:
    description: The agent's answer or summary, or why the run ended.
    value: ${{ steps.run.outputs.result }}
  output-path:
    description: The folder with the agent's files, in the context mode.
    value: ${{ steps.run.outputs.output-path }}
  grade:
    description: The grade of the evidence.
    value: ${{ steps.run.outputs.grade }}
  branch:
    description: The branch that holds the change.
    value: ${{ steps.run.outputs.branch }}

runs:
  using: composite
  steps:
    - name: Check the runner
      shell: bash
      env:
        INPUT_IMAGE: ${{ inputs.image }}
      run: bash "$GITHUB_ACTION_PATH/check-runner"

    - name: Install Zerowright and its sandbox
      id: install
      shell: bash
      env:
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_ZERO_REPO: ${{ inputs.zero-repo }}
        INPUT_ZERO_VERSION: ${{ inputs.zero-version }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/install"

    # The only step that holds a key. -I keeps the workspace's files from being imported.
    - name: Run Zerowright
      id: run
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_PROMPT_FILE: ${{ inputs.prompt-file }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_API_KEY_ENV: ${{ inputs.api-key-env }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_AUTO: ${{ inputs.auto }}
        INPUT_SELF_CORRECT: ${{ inputs.self-correct }}
        INPUT_ADD_DIR: ${{ inputs.add-dir }}
        INPUT_WORKTREE: ${{ inputs.worktree }}
        INPUT_OUTPUT_FORMAT: ${{ inputs.output-format }}
        INPUT_DELIVER: ${{ inputs.deliver }}
        INPUT_POST_TO: ${{ inputs.post-to }}
        INPUT_SLACK_WEBHOOK_URL: ${{ inputs.slack-webhook-url }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_PROVIDER_API_KEY: ${{ inputs.provider-api-key }}
        INPUT_PROVIDER_BASE_URL: ${{ inputs.provider-base-url }}
        INPUT_PROVIDER_API: ${{ inputs.provider-api }}
        INPUT_THINKING: ${{ inputs.thinking }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_STREAM: ${{ inputs.stream }}
        INPUT_CONTEXT_PATH: ${{ inputs.context-path }}
        INPUT_OUTPUT_PATH: ${{ inputs.output-path }}
      run: exec "$PYTHON" -I -m zerowright.action
