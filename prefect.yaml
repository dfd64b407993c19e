# Deploys the four flows from this checkout, for the project in JUDGEWATCH_PROJECT (an absolute path):
#   prefect work-pool create judgewatch --type process
#   JUDGEWATCH_PROJECT=/path/to/project prefect deploy --all
#   prefect worker start --pool judgewatch
# Keep the schedules and the time zone the same as in that project's judgewatch.yaml.
name: judgewatch

definitions:
  project: &project {project: "{{ $JUDGEWATCH_PROJECT }}"}
  pool: &pool {name: judgewatch}
  zone: &zone UTC

# The flows come from the installed package, so a worker has nothing to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - name: weekly
    entrypoint: judgewatch.flows.canary.canary
    parameters: *project
    work_pool: *pool
    schedules:
      - cron: "0 6 * * 1"
        timezone: *zone
        parameters: {if_due: true}

  - name: monthly
    entrypoint: judgewatch.flows.spot_check.spot_check
    parameters: *project
    work_pool: *pool
    schedules:
      - cron: "0 7 1 * *"
        timezone: *zone
        parameters: {if_due: true}

  - name: quarterly
    entrypoint: judgewatch.flows.recalibration.recalibration
    parameters: *project
    work_pool: *pool
    schedules:
      - cron: "0 8 1 1,4,7,10 *"
        timezone: *zone
        parameters: {if_due: true}

  - name: daily
    entrypoint: judgewatch.flows.follow_up.follow_up
    parameters: *project
    work_pool: *pool
    schedules:
      - cron: "0 9 * * *"
        timezone: *zone
