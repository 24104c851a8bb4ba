# A user's `command` agent, written for release c5abd67, for the nodes of graph.yml.
set -eu
grep -q "bulk discount"
: "$ZERO_MODEL" "$OPENAI_BASE_URL" "$OPENAI_API_KEY"
echo "Working as $ZERO_ROLE."
case "$ZERO_ROLE/$ZERO_NODE" in
conductor/conductor)
    echo '{"complexity": "SIMPLE", "type": "TASK"}' ;;
planner/planner)
    echo '{"plan": "Use >=.", "criteria": [{"id": "ten", "text": "Ten items get 10% off."}]}' ;;
worker/worker)
    sed -i 's/> 10/>= 10/' cart.py
    printf '\n\ndef test_ten():\n    assert total([2] * 10) == 18\n' >>test_cart.py
    echo '{"status": "done", "summary": "Fixed it.", "title": "Discount ten items"}' ;;
reviewer/reviewer)
    echo '{"summary": "Good.", "findings": [{"severity": "minor", "message": "Name the 10.", "path": "cart.py", "line": 3}]}' ;;
esac
