# Reviews each merge request, and comments on it. HOST, OWNER and VERSION are placeholders.
# It needs two masked variables, with the box "Protect variable" cleared:
#   GITLAB_TOKEN       An access token with the role Developer and the scope api. CI_JOB_TOKEN cannot post.
#   ANTHROPIC_API_KEY  The model's key.
decisis-review:
  image: python:3.13
  needs: []
  rules:
    - if: $CI_MERGE_REQUEST_EVENT_TYPE == "merge_train"
      when: never
    # A pipeline that runs in a fork has neither variable.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  # One at a time, or both would post.
  resource_group: decisis-$CI_MERGE_REQUEST_IID
  variables:
    DECISIS_SOURCE: git+https://HOST/OWNER/decisis@VERSION
    DECISIS_MODEL: anthropic:claude-opus-5-6
    DECISIS_MAX_TOKENS: "500000"
    # Such as --request-changes.
    DECISIS_SEND_OPTIONS: ""
    # An emptied folder with no file of the merge request. Decisis fetches what it needs.
    GIT_STRATEGY: clone
    GIT_CHECKOUT: "false"
    GIT_DEPTH: "1"
  before_script:
    - export DECISIS_VENV="$(mktemp -d)"
    - (cd "$DECISIS_VENV" && python3 -I -m venv . && bin/python -I -m pip install --quiet "$DECISIS_SOURCE")
  script:
    - test -n "$GITLAB_TOKEN" || { echo "Set the variable GITLAB_TOKEN, and clear Protect variable."; exit 2; }
    - export XDG_CACHE_HOME="$CI_PROJECT_DIR/.decisis-cache"
    - >-
      "$DECISIS_VENV/bin/decisis" review --pr "!$CI_MERGE_REQUEST_IID" --max-tokens "$DECISIS_MAX_TOKENS" --no-write
    - >-
      "$DECISIS_VENV/bin/decisis" send --yes $DECISIS_SEND_OPTIONS
  cache:
    key: decisis-$CI_COMMIT_REF_SLUG
    fallback_keys: [decisis-$CI_DEFAULT_BRANCH]
    unprotect: true
    when: always
    paths: [.decisis-cache/decisis/answers, .decisis-cache/decisis/secret-rules]
